package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/cli/build"
	"landfall/internal/cli/console"
	"landfall/internal/once"
	"landfall/internal/output/tree"
	"landfall/internal/plan"
	"landfall/internal/plan/deployers"
)

func (a *app) buildCommand() *cobra.Command {
	var flags build.Flags
	var all bool
	cmd := &cobra.Command{
		Use:   "build [PATH]",
		Short: "Print the rendered objects, as kustomize build does",
		Long: `Print the objects of a kustomization, a chart, or a file or folder of manifests, in the bytes that kustomize gives.
A chart gets the values of .landfall.yaml. Flux's and Argo CD's objects are printed, and not followed;
--all also writes what they deploy to each cluster, with releases expanded, under _clusters.
Charts are rendered and secrets are decrypted in memory. Exit status 1 means that the build failed, and nothing was printed.`,
		Example: `  landfall build overlays/prod
  landfall build --secrets mask overlays/prod   # needs no key
  landfall build --all -o rendered .            # every root of a tree, in one process`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if all {
				return a.buildAll(cmd.Context(), &flags, console.OrCurrentFolder(args)[0])
			}
			return flags.Build(cmd.Context(), a.Console, console.OrCurrentFolder(args)[0])
		},
	}
	flags.Register(cmd, "decrypt")
	cmd.Flags().StringP("namespace", "n", "", "the release's `namespace`, for a chart as PATH")
	cmd.Flags().BoolVar(&all, "all", false, "render every root under PATH, each to ROOT/"+tree.RenderedFile+" under --output")
	return cmd
}

func (a *app) buildAll(ctx context.Context, flags *build.Flags, dir string) error {
	if flags.Output == "" {
		return errors.New("--all needs a folder to write to: add -o FOLDER")
	}
	options, err := flags.Options(a.Console, dir)
	if err != nil {
		return err
	}
	planner := plan.New(plan.Options{Render: options, Deployers: deployers.All(), Dir: console.WorkingDir()})
	written, err := tree.Write(ctx, flags.Target(planner.Renderer()), planner, dir)
	if err != nil {
		return console.Failed(err)
	}
	a.PrintNotices(written.Notices)
	for _, failure := range once.DropRepeatsBy(slices.Clone(written.Failures), error.Error) { // overlays of one broken base fail alike
		a.PrintError(failure)
	}
	if len(written.Failures) > 0 {
		return console.Failed(fmt.Errorf("%d of %d roots did not build; the others are in %s", len(written.Failures), written.Units, flags.Output))
	}
	return nil
}
