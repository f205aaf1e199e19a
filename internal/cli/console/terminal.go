package console

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/term"

	"landfall/internal/source"
)

// The values of --color.
const (
	ColorAuto   = "auto"
	ColorAlways = "always"
	ColorNever  = "never"
)

// ColorNames lists the values of --color.
func ColorNames() []string { return []string{ColorAuto, ColorAlways, ColorNever} }

// UsesColor lets --color beat NO_COLOR, and that beat the terminal.
func (c *Console) UsesColor(w io.Writer) bool {
	if c.Color == ColorAlways || c.Color == ColorNever {
		return c.Color == ColorAlways
	}
	return os.Getenv("NO_COLOR") == "" && TerminalWidth(w) > 0
}

// TerminalWidth returns the columns of the terminal that w writes to, or 0 if it is none.
func TerminalWidth(w io.Writer) int {
	file, ok := w.(interface{ Fd() uintptr })
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return columns
}

// TextWidth returns the width to wrap at: COLUMNS, else the terminal's. A file or a pipe gets whole lines.
func TextWidth(w io.Writer) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	return TerminalWidth(w)
}

// WorkingDir is spelt as the paths of sources are, with links resolved.
func WorkingDir() string {
	return source.Resolved(".")
}
