package cli

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"landfall/internal/report"
	"landfall/internal/source"
)

// The values of --color.
const (
	colorAuto   = "auto"
	colorAlways = "always"
	colorNever  = "never"
)

func colorNames() []string { return []string{colorAuto, colorAlways, colorNever} }

// outputFlags say how a command prints its result.
type outputFlags struct {
	format, color string
	// formats are the values that --format takes. The first is the default.
	formats []string
}

func (f *outputFlags) register(cmd *cobra.Command, formats ...report.Format) {
	for _, format := range formats {
		f.formats = append(f.formats, string(format))
	}
	cmd.Flags().StringVar(&f.format, "format", f.formats[0], "the `format` of the output: "+strings.Join(f.formats, ", "))
	cmd.Flags().StringVar(&f.color, "color", colorAuto, "`when` to use colour: "+strings.Join(colorNames(), ", "))
	complete(cmd, "format", func() []string { return f.formats })
}

// apply checks the flags, and makes --color hold for standard error too.
func (f *outputFlags) apply(a *app) error {
	a.color = f.color
	return cmp.Or(oneOf("color", f.color, colorNames()), oneOf("format", f.format, f.formats))
}

// style says how to print on standard output.
func (f *outputFlags) style(a *app) report.Style {
	return report.Style{Format: report.Format(f.format), Color: a.usesColor(a.stdout), Width: textWidth(a.stdout)}
}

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

// workingDir is spelt as the paths of sources are, with links resolved.
func workingDir() string {
	return source.Resolved(".")
}
