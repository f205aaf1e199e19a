package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// sameAsLibrary holds the emitter against the route that kustomize takes.
func sameAsLibrary(t *testing.T, node *Node) {
	t.Helper()
	want, wantErr := yaml.JSONToYAML(node.JSON())
	got, err := node.AppendYAML(nil)
	if (err == nil) != (wantErr == nil) || string(got) != string(want) {
		t.Fatalf("for %s\ngot (%v)\n%s\nwant (%v)\n%s", node.JSON(), err, got, wantErr, want)
	}
}

var pieces = []string{
	"a", "word", "Zed", " ", " ", " ", "  ", "\n", "\t", "\r", ":", ": ", " #", "#", "-", "---", "...", "?", "'", `"`, `\`, ",", "[", "}", "&", "*", "!", "|", "%", "@",
	"0", "1", "007", "10", ".", "e3", "0x1F", "_", "+", "12:30", "2024-01-02", "T10:00:00Z", "yes", "n", "null", "~", "true", ".inf", "<<", "=",
	"é", "日本", "😀", "\u00a0", "\x00", "\x1b", strings.Repeat("long ", 12), strings.Repeat("x", 70),
}

func randomText(r *rand.Rand) string {
	var out strings.Builder
	for range r.IntN(1 + r.IntN(12)) {
		out.WriteString(pieces[r.IntN(len(pieces))])
	}
	return out.String()
}

func randomValue(r *rand.Rand, depth int) any {
	switch choice := r.IntN(10); {
	case depth > 0 && choice < 4:
		fields := map[string]any{}
		for range r.IntN(4) {
			fields[pieces[r.IntN(len(pieces))]+pieces[r.IntN(len(pieces))]] = randomValue(r, depth-1)
		}
		return fields
	case depth > 0 && choice < 6:
		items := []any{}
		for range r.IntN(4) {
			items = append(items, randomValue(r, depth-1))
		}
		return items
	case choice == 6:
		return []any{nil, true, int64(-7), 1.5, 1e21, 1e-7, json.Number("18446744073709551615"), json.Number("1.0")}[r.IntN(8)]
	}
	return randomText(r)
}

func TestEmitterAgreesWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	direct := 0
	const count = 20000
	for range count {
		node, err := FromValue(map[string]any{"top": randomValue(r, 4)}, Position{})
		if err != nil {
			t.Fatal(err)
		}
		sameAsLibrary(t, node)
		e := emitter{}
		e.block(node, 0)
		if !e.gaveUp {
			direct++
		}
	}
	if direct < count*3/4 {
		t.Errorf("only %d of %d documents were written without the library", direct, count)
	}
}

func FuzzEmitter(f *testing.F) {
	f.Add("key", "a9", "some text: with 'quotes'\n")
	f.Add("1", "\ufeff", "\u2028\x7f")
	f.Fuzz(func(t *testing.T, key, otherKey, value string) {
		node, err := FromValue(map[string]any{key: []any{value, map[string]any{otherKey: value}}, otherKey: value}, Position{})
		if err != nil {
			t.Fatal(err)
		}
		sameAsLibrary(t, node)
	})
}
