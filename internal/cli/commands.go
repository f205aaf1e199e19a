package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"landfall/internal/manifest"
)

// Commands returns the tree of commands, for describing them. It is not for running them.
func Commands() *cobra.Command { return (&app{}).rootCommand("landfall") }

// rootCommand returns the commands that the binary has under a name.
func (a *app) rootCommand(name string) *cobra.Command {
	if name == "kustomize" {
		return a.kustomizeCommand()
	}
	root := &cobra.Command{
		Use:     "landfall",
		Version: version(),
		Short:   "See how your Kubernetes manifests will land before you push them, then land them",
		Example: `  landfall check .                             # what will be refused, will not start or will crash
  landfall whoami --cluster openshift-4.20 .   # who every container will be
  landfall build overlays/prod                 # kustomize, Helm and SOPS in one call`,
	}
	root.SetVersionTemplate(versionLine())
	if name == "kubectl-landfall" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl landfall"}
	}
	const setUp = "Set up"
	addGroup(root, "Before you push", a.checkCommand(), a.whoamiCommand(), a.explainCommand(), a.tryCommand(), a.fixCommand())
	addGroup(root, "Build and deploy", a.buildCommand(), a.diffCommand(), a.applyCommand(), a.secretCommand())
	addGroup(root, setUp, a.snapshotCommand(), a.argoCommand(), a.versionCommand())
	root.AddCommand(superviseCommand())
	root.SetCompletionCommandGroupID(setUp)
	root.SetHelpCommand(helpCommand())
	finishCommands(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// finishCommands gives a command, and those below it, what they all share.
func finishCommands(cmd *cobra.Command) {
	completeSharedFlags(cmd)
	if cmd.HasSubCommands() {
		cmd.Args = noUnknownCommand
		if !cmd.Runnable() { // cobra looks at the arguments only of a command that runs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	for _, sub := range cmd.Commands() {
		finishCommands(sub)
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

// helpCommand fails on a command that there is not, where cobra's own would exit 0.
func helpCommand() *cobra.Command {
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
