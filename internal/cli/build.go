package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
)

// buildFlags are the flags of build, under either of the binary's names.
type buildFlags struct {
	renderFlags

	output    string
	all       bool
	reorder   string
	managedBy bool
}

func (a *app) buildCommand() *cobra.Command {
	var flags buildFlags
	cmd := &cobra.Command{
		Use:   "build [PATH]",
		Short: "Print the rendered objects, as kustomize build does",
		Long: `Print the objects of a kustomization, a chart or a manifest file, in the bytes that kustomize gives.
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
	cmd.Flags().BoolVar(&flags.all, "all", false, "render every root under PATH, each to ROOT/"+renderedFile+" under --output")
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
	b := building{app: a, renderer: render.New(options), decrypted: options.Secrets.Used, output: flags.output}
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
	renderer  *render.Renderer
	decrypted func() bool // whether the output may hold plaintext
	output    string
}

func (b building) one(ctx context.Context, path string) error {
	result, err := b.renderer.RenderPath(ctx, path)
	if err != nil {
		return err
	}
	if b.output == "" {
		if err := refuseSecretsInBuildLog(result.Objects, b.decrypted()); err != nil {
			return err
		}
	}
	if info, err := os.Stat(b.output); err == nil && info.IsDir() {
		b.printNotices(result.Remarks())
		return b.writeEach(result.Objects)
	}
	text, err := manifest.EmitYAML(result.Objects)
	if err != nil {
		return err
	}
	b.printNotices(result.Remarks())
	if b.output != "" {
		return b.write(b.output, text)
	}
	_, err = b.stdout.Write(text)
	return err
}

func (b building) writeEach(objects []manifest.Object) error {
	names, err := kustomize.OutputNames(objects)
	if err != nil {
		return err
	}
	texts := make([][]byte, len(objects))
	for i, object := range objects {
		if texts[i], err = object.AppendYAML(nil); err != nil {
			return err
		}
	}
	for i, text := range texts {
		if err := b.write(filepath.Join(b.output, names[i]), text); err != nil {
			return err
		}
	}
	return nil
}

func (b building) write(path string, text []byte) error {
	if b.decrypted() {
		return atomicfile.WritePrivate(path, text)
	}
	return atomicfile.Write(path, text)
}
