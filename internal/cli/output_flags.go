package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/report"
)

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
	cmd.Flags().StringVar(&f.color, "color", console.ColorAuto, "`when` to use colour: "+strings.Join(console.ColorNames(), ", "))
	console.Complete(cmd, "format", func() []string { return f.formats })
}

// apply checks the flags, and makes --color hold for standard error too.
func (f *outputFlags) apply(a *app) error {
	a.Color = f.color
	return cmp.Or(console.OneOf("color", f.color, console.ColorNames()), console.OneOf("format", f.format, f.formats))
}

// style says how to print on standard output.
func (f *outputFlags) style(a *app) report.Style {
	return report.Style{Format: report.Format(f.format), Color: a.UsesColor(a.Stdout), Width: console.TextWidth(a.Stdout)}
}

// stderrStyle says how to print a report on standard error.
func (a *app) stderrStyle() report.Style {
	layout := a.StderrLayout()
	return report.Style{Dir: layout.Dir, Color: layout.Color, Width: layout.Width}
}
