package cli

import (
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/term"

	"landfall/internal/manifest"
	"landfall/internal/report"
)

// printError is the one way in which a failed command speaks.
func (a *app) printError(err error) {
	_ = report.Error(a.stderr, err, a.stderrStyle()) // nowhere is left to report a failure
}

// printNotices prints remarks that do not stop a command.
func (a *app) printNotices(notices []manifest.Note) {
	if len(notices) > 0 {
		_ = report.Notices(a.stderr, notices, a.stderrStyle())
	}
}

// stderrStyle wraps only for a terminal, so that a message stays one line for whoever searches a log.
func (a *app) stderrStyle() report.Style {
	return report.Style{Dir: workingDir(), Color: a.usesColor(a.stderr), Width: terminalWidth(a.stderr)}
}

// The values of --color.
const (
	colorAuto   = "auto"
	colorAlways = "always"
	colorNever  = "never"
)

// usesColor lets --color beat NO_COLOR, and that beat the terminal.
func (a *app) usesColor(w io.Writer) bool {
	if a.color == colorAlways || a.color == colorNever {
		return a.color == colorAlways
	}
	return os.Getenv("NO_COLOR") == "" && terminalWidth(w) > 0
}

// terminalWidth returns the columns of the terminal that w writes to, or 0 if it is none.
func terminalWidth(w io.Writer) int {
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

// textWidth returns the width to wrap at: COLUMNS, else the terminal's. A file or a pipe gets whole lines.
func textWidth(w io.Writer) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	return terminalWidth(w)
}

// workingDir is spelt as the paths of sources are, with links resolved. Without it, paths stay absolute.
func workingDir() string {
	dir, _ := os.Getwd()
	return resolved(dir)
}

func resolved(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
