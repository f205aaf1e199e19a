package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/output"
	"landfall/internal/plan"
	"landfall/internal/plan/deployers"
	"landfall/internal/render"
)

// buildFlags are the flags of build, under either of the binary's names.
type buildFlags struct {
	renderFlags

	output    string
	all       bool
	reorder   string
	managedBy bool
	forArgo   bool // the Application gives a chart its values, and not the settings
	asChart   bool // PATH is built as a chart, even if it is a kustomization too
}

func (a *app) buildCommand() *cobra.Command {
	var flags buildFlags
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
			return a.build(cmd.Context(), &flags, orCurrentFolder(args)[0])
		},
	}
	flags.register(cmd, "decrypt")
	cmd.Flags().StringP("namespace", "n", "", "the release's `namespace`, for a chart as PATH")
	cmd.Flags().BoolVar(&flags.all, "all", false, "render every root under PATH, each to ROOT/"+output.RenderedFile+" under --output")
	return cmd
}

func (f *buildFlags) register(cmd *cobra.Command, defaultSecrets string) {
	flags := cmd.Flags()
	f.renderFlags.register(flags, defaultSecrets)
	flags.StringVarP(&f.output, "output", "o", "", "write to this `file` or, if it is a folder, to a file in it for each object")
	flags.StringVar(&f.reorder, "reorder", "legacy", "with none, keep the objects in the order of their files")
	flags.BoolVar(&f.managedBy, "enable-managedby-label", false, "add the label app.kubernetes.io/managed-by")
	_ = flags.MarkHidden("enable-managedby-label") // buildMetadata has taken its place
}

func (a *app) build(ctx context.Context, flags *buildFlags, path string) error {
	if flags.reorder != "legacy" && flags.reorder != "none" {
		return fmt.Errorf("--reorder takes legacy or none, not %q", flags.reorder)
	}
	if flags.all && flags.output == "" {
		return errors.New("--all needs a folder to write to: add -o FOLDER")
	}
	options, err := flags.options(a, []string{path})
	if err != nil {
		return err
	}
	options.KeepOrder = flags.reorder == "none"
	options.ManagedByLabel = flags.managedBy || os.Getenv("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL") == "on"
	planning := plan.Options{Render: options}
	if flags.all {
		planning.Deployers, planning.Dir = deployers.All(), workingDir()
	}
	planner := plan.New(planning)
	b := building{
		app: a, planner: planner, asChart: flags.asChart, forArgo: flags.forArgo, asKustomize: flags.charts.asKustomize,
		ciphertext: ciphertextWatch{secrets: options.Secrets, refuse: runByArgo() && !flags.secrets.keepsOnPurpose()},
		output:     output.Target{Path: flags.output, Decrypted: options.Secrets.Used, HasRead: planner.Files().HasRead},
	}
	if flags.all {
		return b.all(ctx, path)
	}
	if err := b.one(ctx, path); err != nil {
		return exitError{exitFailed, err}
	}
	return nil
}

// building is one run of build.
type building struct {
	*app
	planner                       *plan.Planner
	asChart, forArgo, asKustomize bool
	ciphertext                    ciphertextWatch
	output                        output.Target
}

func (b building) render(ctx context.Context, path string) (render.Result, error) {
	renderer := b.planner.Renderer()
	entry, err := renderer.Locate(path)
	if err != nil {
		return renderer.RenderRemote(ctx, path, err)
	}
	var recipe render.Recipe
	switch kind := renderer.KindOf(entry.Path); {
	case b.asChart || (b.asKustomize || b.forArgo) && kind == render.Chart:
		recipe = render.Recipe{Kind: render.Chart, Path: entry.Path, Certainty: render.Deployed, Options: renderer.Chart}
	case entry.IsDir() && kind == render.Manifests && (b.asKustomize || b.forArgo):
		recipe = render.Recipe{Kind: render.Kustomization, Path: entry.Path} // whose build says what is missing
	default:
		recipe, err = b.planner.Root(ctx, path)
	}
	if err != nil {
		return render.Result{}, err
	}
	return renderer.Render(ctx, recipe)
}

func (b building) one(ctx context.Context, path string) error {
	result, err := b.render(ctx, path)
	if err != nil {
		return err
	}
	if b.output.Path == "" {
		if err := refuseSecretsInBuildLog(result.Objects, b.output.Decrypted()); err != nil {
			return err
		}
	}
	notices, err := b.ciphertext.check(result.Objects)
	if err != nil {
		return err
	}
	notices = append(result.Remarks(), notices...)
	if info, err := os.Stat(b.output.Path); err == nil && info.IsDir() {
		leftOver, err := b.output.WriteEach(result.Objects)
		b.printNotices(append(notices, leftOver...))
		return err
	}
	text, err := manifest.EmitYAML(result.Objects)
	if err != nil {
		return err
	}
	b.printNotices(notices)
	if b.output.Path != "" {
		return b.output.WriteFile(text)
	}
	_, err = b.stdout.Write(text)
	return err
}

func (b building) all(ctx context.Context, dir string) error {
	tree, err := b.output.WriteTree(ctx, b.planner, dir)
	if err != nil {
		return exitError{exitFailed, err}
	}
	b.printNotices(tree.Notices)
	for _, failure := range once.DropRepeatsBy(slices.Clone(tree.Failures), error.Error) { // overlays of one broken base fail alike
		b.printError(failure)
	}
	if len(tree.Failures) > 0 {
		return exitError{exitFailed, fmt.Errorf("%d of %d roots did not build; the others are in %s", len(tree.Failures), tree.Units, b.output.Path)}
	}
	return nil
}
