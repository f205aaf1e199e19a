package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/cluster"
	"landfall/internal/secret"
	"landfall/internal/settings"
)

// completeSharedFlags completes the flags that mean the same in every command that has them.
func completeSharedFlags(cmd *cobra.Command) {
	// Registering fails only where the command lacks the flag.
	_ = cmd.RegisterFlagCompletionFunc("cluster", completeCluster)
	_ = cmd.RegisterFlagCompletionFunc("context", completeContext)
	complete(cmd, "color", colorNames)
	complete(cmd, "platform", func() []string { return []string{"linux/amd64", "linux/arm64"} })
	complete(cmd, "runtime", cluster.RuntimeNames)
	complete(cmd, "secrets", func() []string { return []string{string(secret.Decrypt), string(secret.Keep), string(secret.Mask)} })
	complete(cmd, "load-restrictor", func() []string { return []string{settings.RootOnly, settings.NoRestrictions} })
}

// complete offers a flag's values to the shell, if the command has that flag. They are listed only when it asks.
func complete(cmd *cobra.Command, flag string, values func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	})
}

// completeCluster offers the profiles. Where none fits, the shell offers files.
func completeCluster(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := append(cluster.ProfileNames(), cluster.Live)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}

func completeContext(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, _ = cmd.Flags().GetString("kubeconfig")
	rules.MigrationRules = nil
	config, err := rules.Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// addCompletionCommand adds cobra's own, once the root has its streams, and gives it examples.
func addCompletionCommand(root *cobra.Command, args []string) {
	root.InitDefaultCompletionCmd(args...)
	if cmd, _, err := root.Find([]string{"completion"}); err == nil && cmd != root {
		cmd.Short = "Print the script that completes commands, rules, profiles and contexts"
		finishCommands(cmd)
		cmd.Example = "  source <(" + cmd.CommandPath() + " bash)"
		for _, shell := range cmd.Commands() {
			shell.Example = "  " + shell.CommandPath()
		}
	}
}
