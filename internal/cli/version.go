package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/render/versions"
)

func versionLine() string {
	return fmt.Sprintf("landfall %s (builds as kustomize v%s)\n", console.Version(), versions.Kustomize.Default)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  landfall version",
		Args:    cobra.NoArgs,

		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.Stdout, versionLine())
			return err
		},
	}
}
