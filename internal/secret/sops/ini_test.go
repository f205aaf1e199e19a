package sops

import (
	"testing"

	"landfall/internal/manifest"
)

func TestINIValuesAreToldFromComments(t *testing.T) {
	for value, refused := range map[string]bool{
		`pa#ss`: true, `"pa #ss"`: true, `'pa ;ss'`: true, `#fff`: true, "pass\npassword =": true,
		`pass ; old`: false, `"pass" ; old`: false, `; not set`: false, "`pa #ss`": false, `"pass"`: false,
	} {
		text := []byte("[db]\npassword = " + value + "\n")
		if _, err := ParseToSeal(manifest.NewSource("a.ini", text), text, INI); (err != nil) != refused {
			t.Errorf("%s gave %v; refusal wanted: %t", value, err, refused)
		}
	}
}
