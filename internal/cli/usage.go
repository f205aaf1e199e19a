package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
)

// usage prints a command's forms, examples, subcommands and flags, with the flags wrapped to the terminal.
func (a *app) usage(cmd *cobra.Command) error {
	const widthOfAPipe = 100
	out := cmd.OutOrStderr()
	fmt.Fprintln(out, "Usage:")
	if cmd.Runnable() {
		fmt.Fprintln(out, " ", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, " ", cmd.CommandPath(), "[command]")
	}
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, "\nCommands:")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	if cmd.HasAvailableFlags() {
		fmt.Fprintf(out, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(cmp.Or(textWidth(a.stdout), widthOfAPipe)))
	}
	return nil
}
