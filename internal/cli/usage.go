package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"landfall/internal/manifest"
	"landfall/internal/report"
)

// helpWidth is the terminal's, up to the longest line that is still easy to read.
func (a *app) helpWidth() int {
	const widest = 100
	return min(cmp.Or(textWidth(a.stdout), widest), widest)
}

// help prints what a command does, and then its usage.
func (a *app) help(cmd *cobra.Command, _ []string) {
	out := cmd.OutOrStdout()
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), "\n\n") {
		if strings.HasPrefix(paragraph, "\t") || strings.Contains(paragraph, "\n ") { // laid out by hand
			fmt.Fprintf(out, "%s\n\n", paragraph)
		} else {
			fmt.Fprintln(out, report.Wrapped("", strings.Join(strings.Fields(paragraph), " "), a.helpWidth()))
		}
	}
	a.writeUsage(out, cmd)
}

func (a *app) usage(cmd *cobra.Command) error {
	a.writeUsage(cmd.OutOrStderr(), cmd)
	return nil
}

// writeUsage prints a command's forms, examples, subcommands and flags.
func (a *app) writeUsage(out io.Writer, cmd *cobra.Command) {
	width := a.helpWidth()
	fmt.Fprintln(out, "Usage:")
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, " ", cmd.CommandPath(), "COMMAND")
	} else {
		fmt.Fprintln(out, " ", cmd.UseLine())
	}
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", fitExamples(cmd.Example, width))
	}
	for _, group := range append(cmd.Groups(), &cobra.Group{Title: "Commands"}) {
		title := "\n" + group.Title + ":\n"
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && sub.GroupID == group.ID {
				fmt.Fprint(out, title, report.Wrapped(fmt.Sprintf("  %-11s ", sub.Name()), sub.Short, width))
				title = ""
			}
		}
	}
	if cmd.HasAvailableFlags() {
		fmt.Fprintf(out, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(width))
	}
}

// fitExamples moves each comment above its command, if they do not all fit beside them.
func fitExamples(examples string, width int) string {
	var stacked []string
	fits := true
	for line := range strings.SplitSeq(examples, "\n") {
		command, comment, commented := strings.Cut(line, "  # ")
		if commented {
			stacked, fits = append(stacked, "  # "+comment), fits && len(line) <= width
		}
		stacked = append(stacked, strings.TrimRight(command, " "))
	}
	if fits {
		return examples
	}
	return strings.Join(stacked, "\n")
}

// flagError offers the nearest name for a flag that the command lacks.
func flagError(cmd *cobra.Command, err error) error {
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
