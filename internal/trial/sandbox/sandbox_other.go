//go:build !linux

package sandbox

import (
	"io"
	"os"
	"runtime"
)

func unsupported() error {
	return &UnavailableError{Missing: "this is " + runtime.GOOS + ", not Linux", Remedy: "run try in a Linux machine or in CI; check works everywhere"}
}

func (s *Sandbox) launch(Options) (*setup, error) {
	return nil, unsupported()
}

// Supervise is the supervisor's main function, which exists only on Linux.
func Supervise(*os.File, io.Writer) error {
	return unsupported()
}
