package cli

import (
	"errors"
	"fmt"

	"landfall/internal/manifest"
)

// printError is the one way in which a failed command speaks.
func (a *app) printError(err error) {
	fmt.Fprintln(a.stderr, "error:", err)
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		for _, note := range fault.Notes {
			fmt.Fprintf(a.stderr, "note: %s: %s\n", note.At, note.Text)
		}
		if fault.Hint != "" {
			fmt.Fprintln(a.stderr, "hint:", fault.Hint)
		}
	}
}
