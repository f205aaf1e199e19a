package manifest

import (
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
		distance := Slips(strings.ToLower(word), strings.ToLower(candidate))
		if distance < len(word) && (distance < limit || distance == limit && candidate < best) {
			best, limit = candidate, distance
		}
	}
	return best, best != ""
}

// Slips is the edit distance, except that two swapped letters are one slip.
func Slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return distance
}

// IsSlip reports whether two names of objects differ by a typing error. It is stricter than Closest:
// names that differ in a digit or in a short word, such as db-1 and db-2 or db-ro and db-rw, are meant to.
func IsSlip(a, b string) bool {
	words := func(name string) []string {
		return strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' || r == '_' })
	}
	wordsA, wordsB := words(a), words(b)
	if strings.Join(wordsA, "") == strings.Join(wordsB, "") {
		return a != b
	}
	if len(wordsA) != len(wordsB) {
		return false
	}
	differing := 0
	for i, word := range wordsA {
		if word == wordsB[i] {
			continue
		}
		if !isSlipOfWord(word, wordsB[i]) {
			return false
		}
		differing++
	}
	return differing == 1
}

func isSlipOfWord(a, b string) bool {
	if strings.ContainsAny(a+b, "0123456789") {
		return false
	}
	longest, distance := max(len(a), len(b)), levenshtein.ComputeDistance(a, b)
	swapped := distance == 2 && Slips(a, b) == 1
	return swapped || distance == 1 && len(a) != len(b) && longest >= 3 || longest >= 5 && distance <= min(2, longest/3)
}
