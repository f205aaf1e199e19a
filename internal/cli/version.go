package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"landfall/internal/render/versions"
)

// release is set by the linker in a released binary.
var release string

// version returns the release, or else what the Go toolchain recorded.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return cmp.Or(release, "(devel)")
}

func versionLine() string {
	return fmt.Sprintf("landfall %s (builds as kustomize v%s)\n", version(), versions.Kustomize.Default)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  landfall version",
		Args:    cobra.NoArgs,

		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.stdout, versionLine())
			return err
		},
	}
}
