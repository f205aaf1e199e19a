package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"landfall/internal/manifest"
	"landfall/internal/report/page"
)

// PrintError is the one way in which a failed command speaks.
func (c *Console) PrintError(err error) {
	_ = page.Error(c.Stderr, err, c.StderrLayout()) // nowhere is left to report a failure
}

// PrintNotices prints remarks that do not stop a command.
func (c *Console) PrintNotices(notices []manifest.Note) {
	if len(notices) > 0 {
		_ = page.Notices(c.Stderr, notices, c.StderrLayout())
	}
}

// StderrLayout wraps only for a terminal, so that a message stays one line for whoever searches a log.
func (c *Console) StderrLayout() page.Layout {
	return page.Layout{Dir: WorkingDir(), Color: c.UsesColor(c.Stderr), Width: TerminalWidth(c.Stderr)}
}

// OneOf checks the value of a flag that takes one of a few words.
func OneOf(flag, value string, words []string) error {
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

// Failed gives an error the status of a command that could not do its job.
func Failed(err error) error {
	if err == nil {
		return nil
	}
	return ExitError{ExitFailed, err}
}
