// Package cli is the command line. Each command parses its flags, calls one
// function of another package and prints. Only this package and those below it
// read flags, the environment and the terminal.
package cli

import (
	"github.com/spf13/cobra"

	"landfall/internal/cli/build"
	"landfall/internal/cli/console"
)

// app gives the commands their console.
type app struct{ *console.Console }

// Landfall is the command line of the executable landfall.
func Landfall(c *console.Console, name string) *cobra.Command {
	if name == "kustomize" {
		return build.Kustomize(c, name)
	}
	return (&app{c}).rootCommand(name)
}

// Commands returns the tree of commands, for describing them. It is not for running them.
func Commands() *cobra.Command { return Landfall(&console.Console{}, "landfall") }

func (a *app) rootCommand(name string) *cobra.Command {
	root := &cobra.Command{
		Use:     "landfall",
		Version: console.Version(),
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
	addGroup(root, setUp, a.baselineCommand(), a.snapshotCommand(), build.ArgoCommand(a.Console), a.versionCommand())
	root.AddCommand(superviseCommand())
	root.SetCompletionCommandGroupID(setUp)
	root.SetHelpCommand(console.HelpCommand())
	completeSharedFlags(root)
	console.FinishCommands(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
