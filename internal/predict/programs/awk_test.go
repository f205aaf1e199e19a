package programs

import (
	"regexp"
	"slices"
	"testing"
)

func TestAwkSelectionTakesOnlyWhatIsModelled(t *testing.T) {
	selection := regexp.MustCompile(awkSelection)
	for program, want := range map[string][]string{
		`{ print $2 }`:                       {"", "2", ""},
		`$1 == "datadir" { print $2; exit }`: {`"datadir"`, "2", "; exit"},
		`$1 == conf && /^[^ \t]/ { sub(/^[^ \t]+[ \t]+/, ""); print; exit }`: {"conf", "", "; exit"},

		`{ print $2, $3 }`: nil, `{ print $12 }`: nil, `{ print $NF }`: nil, `/a/ { print $1 }`: nil,
		`$1 != "a" { print $2 }`: nil, `{ print $1 > "file" }`: nil, `{ print $1 } END { exit 1 }`: nil,
	} {
		got := selection.FindStringSubmatch(program)
		got = got[min(1, len(got)):]
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", program, got, want)
		}
	}
}
