package console

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"landfall/internal/manifest"
)

// FinishCommands gives a command, and those below it, what they all share.
func FinishCommands(cmd *cobra.Command) {
	if cmd.HasSubCommands() {
		cmd.Args = noUnknownCommand
		if !cmd.Runnable() { // cobra looks at the arguments only of a command that runs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	for _, sub := range cmd.Commands() {
		FinishCommands(sub)
	}
}

// noUnknownCommand refuses the arguments of a command that has others below it, and offers the nearest of those.
func noUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return manifest.Errorf(manifest.Position{}, "unknown command %q for %q", args[0], cmd.CommandPath()).
		WithHint("see %s --help", cmd.CommandPath()).Suggest(args[0], commandNames(cmd))
}

func commandNames(cmd *cobra.Command) []string {
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return names
}

// HelpCommand fails on a command that there is not, where cobra's own would exit 0.
func HelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		ValidArgsFunction: func(help *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			cmd, _, _ := help.Root().Find(args)
			return commandNames(cmd), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(help *cobra.Command, args []string) error {
			cmd, rest, err := help.Root().Find(args)
			if err := cmp.Or(err, noUnknownCommand(cmd, rest)); err != nil {
				return err
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		},
	}
}

// CommandGroup fails on an unknown subcommand, where cobra would print help and let a script go on.
func CommandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return errors.New("name a command; see " + cmd.CommandPath() + " --help")
	}}
	group.AddCommand(commands...)
	return group
}

// Complete offers a flag's values to the shell, if the command has that flag. They are listed only when it asks.
func Complete(cmd *cobra.Command, flag string, values func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	})
}

// addCompletionCommand adds cobra's own, once the root has its streams, and gives it examples.
func addCompletionCommand(root *cobra.Command, args []string) {
	root.InitDefaultCompletionCmd(args...)
	if cmd, _, err := root.Find([]string{"completion"}); err == nil && cmd != root {
		cmd.Short = "Print the script that completes commands, rules, profiles and contexts"
		FinishCommands(cmd)
		cmd.Example = "  source <(" + cmd.CommandPath() + " bash)"
		for _, shell := range cmd.Commands() {
			shell.Example = "  " + shell.CommandPath()
		}
	}
}

// OrCurrentFolder gives PATH its default.
func OrCurrentFolder(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}
