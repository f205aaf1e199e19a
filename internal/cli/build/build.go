// Package build has the commands that only render: build, kustomize's command line, and those for
// Argo CD's repo server. It also has the flags of every command that renders. It is all of
// landfall-kustomize, so it may import nothing that knows a cluster.
package build

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/output"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// Flags are the flags of build, in landfall's form and in kustomize's.
type Flags struct {
	render RenderFlags

	Output    string
	reorder   string
	managedBy bool
	forArgo   bool // the Application gives a chart its values, and not the settings
	asChart   bool // PATH is built as a chart, even if it is a kustomization too
}

// Register adds the flags; defaultSecrets is the command's default for --secrets.
func (f *Flags) Register(cmd *cobra.Command, defaultSecrets string) {
	flags := cmd.Flags()
	f.render.Register(flags, defaultSecrets)
	flags.StringVarP(&f.Output, "output", "o", "", "write to this `file` or, if it is a folder, to a file in it for each object")
	flags.StringVar(&f.reorder, "reorder", "legacy", "with none, keep the objects in the order of their files")
	flags.BoolVar(&f.managedBy, "enable-managedby-label", false, "add the label app.kubernetes.io/managed-by")
	_ = flags.MarkHidden("enable-managedby-label") // buildMetadata has taken its place
}

// Options returns those for building a path.
func (f *Flags) Options(c *console.Console, path string) (render.Options, error) {
	if f.reorder != "legacy" && f.reorder != "none" {
		return render.Options{}, fmt.Errorf("--reorder takes legacy or none, not %q", f.reorder)
	}
	options, err := f.render.Options(c, []string{path})
	options.KeepOrder = f.reorder == "none"
	options.ManagedByLabel = f.managedBy || os.Getenv("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL") == "on"
	return options, err
}

// Target returns where the objects of a renderer go.
func (f *Flags) Target(renderer *render.Renderer) output.Target {
	return output.Target{Path: f.Output, Decrypted: renderer.Secrets.Used, HasRead: renderer.Files.HasRead}
}

// Build prints or writes the objects of the one root that a path stands for.
func (f *Flags) Build(ctx context.Context, c *console.Console, path string) error {
	options, err := f.Options(c, path)
	if err != nil {
		return err
	}
	renderer := render.New(options)
	b := building{
		Console: c, renderer: renderer, asChart: f.asChart, forArgo: f.forArgo, asKustomize: f.render.charts.asKustomize,
		ciphertext: ciphertextWatch{secrets: options.Secrets, refuse: runByArgo() && !f.render.Secrets.keepsOnPurpose()},
		output:     f.Target(renderer),
	}
	return console.Failed(b.one(ctx, path))
}

// building is one run of build.
type building struct {
	*console.Console
	renderer                      *render.Renderer
	asChart, forArgo, asKustomize bool
	ciphertext                    ciphertextWatch
	output                        output.Target
}

func (b building) render(ctx context.Context, path string) (render.Result, error) {
	renderer := b.renderer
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
		recipe, err = roots.Finder{Renderer: renderer, Settings: settings.NewFinder(renderer.Files).Find}.Root(ctx, path)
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
		b.PrintNotices(append(notices, leftOver...))
		return err
	}
	text, err := manifest.EmitYAML(result.Objects)
	if err != nil {
		return err
	}
	b.PrintNotices(notices)
	if b.output.Path != "" {
		return b.output.WriteFile(text)
	}
	_, err = b.Stdout.Write(text)
	return err
}
