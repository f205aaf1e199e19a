package plugins

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"landfall/internal/finding"
	"landfall/internal/testenv"
)

// covers reports whether a value has all that is wanted of it. Null and $absent must not be there, and lists of maps have no order.
func covers(want, got any) bool {
	fields, _ := got.(map[string]any)
	items, _ := got.([]any)
	switch want := want.(type) {
	case nil:
		return got == nil || fields != nil && len(fields) == 0 || items != nil && len(items) == 0
	case map[string]any:
		for key, field := range want {
			if !covers(field, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(want, func(item any) bool {
			if named, _ := item.(map[string]any); named["$absent"] != nil {
				return slices.ContainsFunc(items, func(other any) bool { return covers(map[string]any{"name": named["name"]}, other) })
			}
			return !slices.ContainsFunc(items, func(other any) bool { return covers(item, other) })
		})
	}
	return want == got
}

func TestPoliciesGiveTheRecordedAnswers(t *testing.T) {
	file, err := os.Open(testenv.Shared(t, "truth", "policy", "cases.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	cases, missed := map[string]int{}, map[string]int{}
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var c struct {
			ID, Type, Expect, Server string
			Policies, Context        []json.RawMessage
			Object                   json.RawMessage
			Changes                  any
		}
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases[c.Type]++
		if c.Server == "invalid" {
			continue
		}
		var documents []string
		for _, document := range slices.Concat(c.Policies, c.Context) {
			documents = append(documents, string(document))
		}
		got := admitUnder(t, strings.Join(documents, "\n---\n"), string(c.Object))
		denied := slices.ContainsFunc(got.findings, func(found finding.Finding) bool { return found.Rule == finding.PolicyDenied })
		switch {
		case denied && c.Expect != "refused", c.Expect == "unchanged" && len(got.changes) > 0:
			t.Errorf("%s: %s, but %s", c.ID, c.Expect, got)
		case c.Expect == "refused" && !denied, c.Expect == "mutated" && !covers(c.Changes, got.pod):
			missed[c.Type]++
			t.Logf("%s: missed: %s", c.ID, got)
		}
	}
	for name, count := range cases {
		if missed[name]*100 > count {
			t.Errorf("%s: %d of %d missed", name, missed[name], count)
		}
	}
}
