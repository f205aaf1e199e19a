package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/admit/plugins"
	"landfall/internal/admit/schemas"
	"landfall/internal/check"
	"landfall/internal/cli/build"
	"landfall/internal/cli/console"
	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/report"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// checkFlags are the flags of every command that checks, and that prints findings.
type checkFlags struct {
	render build.RenderFlags
	kube   kubeFlags
	outputFlags
	// shared are the flags that a settings file can give too.
	shared settings.Flags

	verbose bool

	// onlyFormats is set by a command that does not have them all.
	onlyFormats []report.Format
	// advice is the last line of a result that has a finding about a pod.
	advice string
	// repository is the top of the one that holds the first PATH, or else the current folder.
	repository string
}

// register adds the flags; defaultSecrets is the command's default for --secrets.
func (f *checkFlags) register(cmd *cobra.Command, defaultSecrets string) {
	formats := f.onlyFormats
	if formats == nil {
		formats = []report.Format{report.Text, report.JSON, report.SARIF, report.GitHub, report.Markdown}
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.shared.Cluster, "cluster", nil, "a `profile` such as openshift-4.20, a file of cluster objects, or live (repeatable)")
	flags.StringVar(&f.shared.Runtime, "runtime", "", "the container `runtime`: "+strings.Join(cluster.RuntimeNames(), ", ")+" (default: the profile's)")
	flags.StringArrayVar(&f.shared.Images, "images", nil, "an OCI layout or image archive at this `path`, searched before any registry (repeatable)")
	flags.StringArrayVar(&f.shared.Schemas, "schemas", nil, "a `folder` or URL with the schemas of custom resources, as GROUP/kind_version.json (repeatable)")
	flags.StringVar(&f.shared.Platform, "platform", "", "the nodes' `os/arch` (default linux/amd64)")
	flags.StringVar(&f.shared.As, "as", "", "the `user` who creates bare Pods (default: an ordinary authenticated user)")
	flags.StringArrayVar(&f.shared.AsGroups, "as-group", nil, "a `group` of that user; give all of them (repeatable)")
	flags.BoolVar(&f.shared.AllowUnchecked, "allow-unchecked", false, "exit 0 in place of 3 when something could not be read")
	f.outputFlags.register(cmd, formats...)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show every finding and everything unchecked in full")
	f.kube.register(flags)
	f.render.Register(flags, defaultSecrets)
}

// options returns the options for checking paths.
func (f *checkFlags) options(a *app, paths []string) (check.Options, error) {
	options := check.Options{Admission: plugins.All(), Plan: plan.Options{Dir: console.WorkingDir(), Connect: f.kube.connect, Hide: a.Redactor.Add}}
	if err := f.apply(a); err != nil {
		return options, err
	}
	if slices.Contains(f.shared.Cluster, cluster.Live) && f.render.Offline {
		return options, fmt.Errorf("--cluster %s needs the network, which --offline forbids", cluster.Live)
	}
	for _, given := range f.shared.Schemas {
		if err := schemas.Verify(given); err != nil {
			return options, fmt.Errorf("--schemas: %w", err)
		}
	}
	options.Schemas = schemas.New(schemas.Options{Catalogue: catalogue(), Cache: a.Cache()})
	f.repository = options.Plan.Dir
	if len(paths) > 0 && !slices.Contains(paths, render.StdinPath) && !manifest.IsPipe(paths[0]) {
		options.Plan.Dir = source.Resolved(paths[0])
	}
	if top, ok := source.Repository(options.Plan.Dir); ok {
		f.repository = top
	}
	file, err := settings.Find(options.Plan.Dir)
	if err != nil {
		return options, err
	}
	var mirrors settings.Mirrors
	if file != nil {
		mirrors = file.Mirrors
		f.render.Offline = f.render.Offline || file.Offline
		f.shared.AllowUnchecked = f.shared.AllowUnchecked || file.AllowUnchecked
	}
	f.shared.Namespace, f.shared.Offline = f.kube.namespace, f.render.Offline
	options.Plan.Flags = f.shared
	options.Images = image.Options{Offline: f.render.Offline, Mirrors: mirrors, Cache: a.Cache(), Progress: a.imageProgress()}
	options.Plan.Render, err = f.render.Options(a.Console, paths)
	return options, err
}

// catalogue returns the address of the public catalogue of schemas or of a copy, or "" if none is to be asked.
func catalogue() string {
	address := os.Getenv("LANDFALL_CATALOGUE")
	if address == "off" {
		return ""
	}
	return cmp.Or(address, schemas.PublicCatalogue)
}

// style says how to print on standard output.
func (f *checkFlags) style(a *app) report.Style {
	style := f.outputFlags.style(a)
	style.Dir, style.Repository = console.WorkingDir(), f.repository
	style.Verbose, style.Version, style.Advice, style.Redact = f.verbose, console.Version(), f.advice, a.Redactor.Redact
	return style
}

// finish prints a result, and returns the exit status that goes with it.
func (f *checkFlags) finish(a *app, result *check.Result) error {
	if err := report.Findings(a.Stdout, result, f.style(a)); err != nil {
		return err
	}
	return f.status(result)
}

func (f *checkFlags) status(result *check.Result) error {
	if result.Failed() {
		return console.ExitError{Status: console.ExitFailed}
	}
	return f.uncheckedStatus(result)
}

func (f *checkFlags) uncheckedStatus(result *check.Result) error {
	if result.Incomplete() && !f.shared.AllowUnchecked {
		return console.ExitError{Status: console.ExitUnchecked}
	}
	return nil
}
