package manifest

import (
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is most likely a slip for: one that
// differs in case, or in no more than about a third of its letters.
func Closest(word string, candidates []string) (string, bool) {
	best, limit := "", max(1, (len(word)+1)/3)+1
	for _, candidate := range candidates {
		if candidate == word || max(len(candidate)-len(word), len(word)-len(candidate)) > limit {
			continue
		}
		distance := slips(strings.ToLower(word), strings.ToLower(candidate))
		if distance < len(word) && (distance < limit || distance == limit && candidate < best) {
			best, limit = candidate, distance
		}
	}
	return best, best != ""
}

// slips is the edit distance, except that two swapped letters are one slip.
func slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return distance
}

// NamesIn returns the names in a folder, as the candidates for a mistyped one.
func NamesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has none
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
