package cli

import "github.com/spf13/cobra"

func (a *app) kustomizeCommand() *cobra.Command {
	root := &cobra.Command{Use: "kustomize"}
	root.AddCommand(a.buildCommand())
	return root
}
