package sandbox

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

// maxLog is how much of a container's output is kept.
const maxLog = 16 << 10

// A tail keeps the end of what is written to it.
type tail struct {
	mu    sync.Mutex
	text  []byte
	cut   bool
	ended chan struct{}
}

// tailOf reads a pipe to its end, and closes it.
func tailOf(pipe *os.File) *tail {
	t := &tail{ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(t, pipe)
		_ = pipe.Close()
		close(t.ended)
	}()
	return t
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 2*maxLog {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-maxLog:]...), true
	}
	return len(p), nil
}

// String leaves out a line that has lost its start: half a secret would not be recognised.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.cut {
		return string(t.text)
	}
	_, whole, _ := bytes.Cut(t.text, []byte("\n"))
	return string(whole)
}

// await waits for the end of the output, but no longer than patience.
func (t *tail) await(patience time.Duration) {
	select {
	case <-t.ended:
	case <-time.After(patience):
	}
}
