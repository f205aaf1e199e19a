//go:build !linux

package atomicfile

import (
	"errors"
	"os"
)

// openUnnamed returns nil: only Linux can give such a file a name later.
func openUnnamed(string) *os.File { return nil }

func giveName(*os.File, string) error { return errors.ErrUnsupported }
