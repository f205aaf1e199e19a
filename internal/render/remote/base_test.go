package remote

import (
	"path"
	"strings"
	"testing"
	"time"
)

var baseForms = map[string]string{ // the entry → "URL DIR REF", or nothing for what is no repository
	"https://github.com/org/repo/a/b?ref=v1":            "https://github.com/org/repo a/b v1",
	"HTTP://GitHub.com/org/repo":                        "https://github.com/org/repo  ",
	"github.com/org/repo//a?version=v1":                 "https://github.com/org/repo a v1",
	"github.com:org/repo/a?version=v1&ref=v2":           "https://github.com/org/repo a v2",
	"git@github.com:org/repo.git/a":                     "git@github.com:org/repo.git a ",
	"ssh://git@github.com/org/repo":                     "git@github.com:org/repo  ",
	"ssh://git@example.com:2222/org/repo/a":             "ssh://git@example.com:2222/org/repo a ",
	"me-2@example.com:group/sub/repo//a":                "me-2@example.com:group/sub/repo a ",
	"git::https://example.com/group/sub/repo.git/a":     "https://example.com/group/sub/repo.git a ",
	"https://me@example.com/org/project/_git/repo/a/b":  "https://me@example.com/org/project/_git/repo a/b ",
	"https://example.com/org/my.github.io/a":            "https://example.com/org/my.git hub.io/a ",
	"file:///srv/git/repo//a?ref=release/1":             "file:///srv/git/repo a release/1",
	"file:///srv/git/repo/a":                            "file:///srv/git/repo/a  ",
	"https://example.com/org/repo?ref=v1;submodules=no": "https://example.com/org/repo  ",
	"example.com/org/repo":                              "",
	"https://example.com/repo":                          "",
	"https://example.com/org/repo//a/../..":             "",
	"../base":                                           "",
	"/srv/repo.git":                                     "",
	"app@2/file.yaml":                                   "",
}

func TestParseBase(t *testing.T) {
	for entry, want := range baseForms {
		got := ""
		if base, ok := ParseBase(entry); ok {
			got = base.URL + " " + base.Dir + " " + base.Ref
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
	for query, want := range map[string]Repository{
		"timeout=61&submodules=false": {Timeout: 61 * time.Second},
		"timeout=1m30s":               {Timeout: 90 * time.Second, Submodules: true},
		"timeout=-1&submodules=maybe": {Submodules: true},
	} {
		if got := parseQuery(query); got != want {
			t.Errorf("%s: got %#v", query, got)
		}
	}
}

func FuzzParseBase(f *testing.F) {
	for entry := range baseForms {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		base, ok := ParseBase(entry)
		if ok && (strings.HasPrefix(base.URL, "-") || strings.HasPrefix(path.Clean(base.Dir)+"/", "../")) {
			t.Errorf("got %#v", base)
		}
	})
}
