package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/cli/console"
	"landfall/internal/cluster"
	"landfall/internal/secret"
	"landfall/internal/settings"
)

// completeSharedFlags completes the flags that mean the same in every command that has them, from a command down.
func completeSharedFlags(cmd *cobra.Command) {
	// Registering fails only where the command lacks the flag.
	_ = cmd.RegisterFlagCompletionFunc("cluster", completeCluster)
	_ = cmd.RegisterFlagCompletionFunc("context", completeContext)
	console.Complete(cmd, "color", console.ColorNames)
	console.Complete(cmd, "platform", func() []string { return []string{"linux/amd64", "linux/arm64"} })
	console.Complete(cmd, "runtime", cluster.RuntimeNames)
	console.Complete(cmd, "secrets", func() []string { return []string{string(secret.Decrypt), string(secret.Keep), string(secret.Mask)} })
	console.Complete(cmd, "load-restrictor", func() []string { return []string{settings.RootOnly, settings.NoRestrictions} })
	for _, sub := range cmd.Commands() {
		completeSharedFlags(sub)
	}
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
