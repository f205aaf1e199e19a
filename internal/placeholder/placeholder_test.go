package placeholder

import "testing"

func TestMarksAreToldFromPlainText(t *testing.T) {
	for _, c := range []struct {
		text      string
		in, mayBe bool
	}{
		{"${HOST}", true, true},
		{"$HOST", true, true},
		{"web-{{ .name }}", true, true},
		{"app.<DOMAIN>", true, true},
		{"/" + Unknown, true, true},
		{"$(POD_NAME)", false, true},
		{"__HOST__", false, true},
		{"ref+vault://web", false, true},
		{"a <B> c", false, false},
		{"web__1", false, false},
		{"$ref", true, false},
	} {
		if in, mayBe := In(c.text), MayBeIn(c.text); in != c.in || mayBe != c.mayBe {
			t.Errorf("%q: In is %t and MayBeIn is %t, want %t and %t", c.text, in, mayBe, c.in, c.mayBe)
		}
	}
}

func TestFilledLeavesTheLinesOfAFile(t *testing.T) {
	const template, want = "a: {{ .a }}\n  {% if b %}\nb: @B@-1\n", "a: x\n\nb: x-1\n"
	if got := string(Filled([]byte(template))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
