package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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

// oneOf checks the value of a flag that takes one of a few words.
func oneOf(flag, value string, words []string) error {
	if slices.Contains(words, value) {
		return nil
	}
	return manifest.Errorf(manifest.Position{}, "--%s takes %s, not %q", flag, strings.Join(words, ", "), value).Suggest(value, words)
}

// flagError offers the nearest name for a flag that the command lacks.
func flagError(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 { // the flag is of the command that was meant
		return noUnknownCommand(cmd, cmd.Flags().Args())
	}
	failure := manifest.Errorf(manifest.Position{}, "%w", err).WithHint("see %s --help", cmd.CommandPath())
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if near, ok := manifest.Closest(unknown.GetSpecifiedName(), names); ok {
			return failure.WithHint("did you mean --%s?", near)
		}
	}
	return failure
}
