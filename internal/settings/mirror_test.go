package settings

import (
	"strings"
	"testing"
)

func TestMirrors(t *testing.T) {
	mirrors := Mirrors{{From: "docker.io", To: "m.example/hub/"}, {From: "docker.io/team", To: "own.example:5000"}}
	for address, want := range map[string]string{
		"oci://registry-1.docker.io/library/c":    "oci://m.example/hub/library/c",
		"oci://Docker.io/team/c":                  "oci://own.example:5000/c",
		"oci://docker.io/teams/c":                 "oci://m.example/hub/teams/c",
		"https://me:secret@docker.io/c?token=abc": "https://m.example/hub/c",
		"https://docker.io.example/c":             "https://docker.io.example/c",
		"@name":                                   "@name",
	} {
		if got, _ := mirrors.OfURL(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
	for _, to := range []string{"", "https://m.example", "me:secret@m.example", "m.example?x", "/hub"} {
		if err := (&Mirror{From: "docker.io", To: to}).Validate(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", to, err)
		}
	}
}
