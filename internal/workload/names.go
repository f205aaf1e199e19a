package workload

import "strings"

// AsName returns text as a DNS label, for a name that a controller makes of it.
func AsName(text string) string {
	const longest = 63
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), longest)], "-")
}
