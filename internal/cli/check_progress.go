package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"landfall/internal/cli/console"
	"landfall/internal/image"
)

// redrawEvery also keeps a quick read from showing at all.
const redrawEvery = 150 * time.Millisecond

// imageProgress returns what shows the reading of layers, or nil if standard error is no terminal.
func (a *app) imageProgress() func(label string, total int64) image.Progress {
	columns := console.TerminalWidth(a.Stderr)
	if columns == 0 {
		return nil
	}
	return (&progressLine{out: a.Stderr, columns: columns, now: time.Now}).start
}

// A progressLine is one line for all the layers that are being read. It is gone when none is.
type progressLine struct {
	out     io.Writer
	columns int
	now     func() time.Time

	mu          sync.Mutex
	active      int
	read, total int64
	due         time.Time
	shown       bool
}

type layerProgress struct {
	line *progressLine
	left int64
}

func (l *progressLine) start(_ string, total int64) image.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active++
	if l.due.IsZero() {
		l.due = l.now().Add(redrawEvery)
	}
	l.total += total
	return &layerProgress{l, total}
}

func (p *layerProgress) Add(bytes int) {
	l := p.line
	l.mu.Lock()
	defer l.mu.Unlock()
	l.read, p.left = l.read+int64(bytes), p.left-int64(bytes)
	if l.now().Before(l.due) {
		return
	}
	const cells = 20
	done := int(min(cells*l.read/max(l.total, 1), cells))
	text := fmt.Sprintf("reading images [%s%s] %d of %d MB", strings.Repeat("=", done), strings.Repeat(" ", cells-done), l.read/1e6, l.total/1e6)
	fmt.Fprint(l.out, "\r", text[:min(len(text), l.columns-1)], "\x1b[K")
	l.due, l.shown = l.now().Add(redrawEvery), true
}

func (p *layerProgress) Done() {
	l := p.line
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total -= p.left // a layer may be left before its end
	l.active--
	if l.active == 0 && l.shown {
		fmt.Fprint(l.out, "\r\x1b[K")
		l.shown = false
	}
}
