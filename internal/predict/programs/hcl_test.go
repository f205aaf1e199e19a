package programs

import (
	"math/rand/v2"
	"strings"
	"testing"

	"landfall/internal/predict/dryrun"
)

// Configuration is untrusted: whatever comes after a setting, that is read or the file counts as unread.
func TestAnyHCLIsReadOrCountsAsUnread(t *testing.T) {
	pieces := append(strings.Fields(`a { } [ ] = , " ${ \ \u \0 # // /* */ <<E <<- E 0 0x 1e . - true`), " ", "\n", "\r", "\x00", "\xff", dryrun.Unknown)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same cases at every run
	for range 20_000 {
		parts := []string{"first = 1\n"}
		for range random.IntN(8) {
			parts = append(parts, pieces[random.IntN(len(pieces))])
		}
		text := strings.Join(parts, "")
		in := &instance{process: &process{Container: &dryrun.Container{}}, file: settings{}}
		hclTree(in, "a.hcl", text)
		if !in.incomplete && last(in.file["first"]) != "1" {
			t.Fatalf("%q gave %v", text, in.file)
		}
	}
}
