package cli

import (
	"strings"
	"testing"
	"time"
)

func TestProgressShowsOnlyWhileAReadIsSlow(t *testing.T) {
	var out strings.Builder
	now := time.Unix(1, 0)
	line := &progressLine{out: &out, columns: 80, now: func() time.Time { return now }}
	first, second := line.start("a", 30e6), line.start("b", 10e6)
	first.Add(10e6)
	if out.Len() > 0 {
		t.Errorf("a quick read printed %q", out.String())
	}
	now = now.Add(time.Second)
	second.Add(10e6)
	second.Done()
	first.Done()
	if want := "\rreading images [==========          ] 20 of 40 MB\x1b[K\r\x1b[K"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
