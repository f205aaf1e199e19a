package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/report"
	"landfall/internal/settings"
)

// checkFlags are the flags of every command that checks, and that prints findings.
type checkFlags struct {
	render renderFlags
	kube   kubeFlags
	// shared are the flags that a settings file can give too.
	shared settings.Flags

	format, color string
	verbose       bool
	// formats are the values that --format takes; by default, all.
	formats []string
	// advice ends the summary of a result that has errors.
	advice string
}

// register adds the flags; defaultSecrets is the command's default for --secrets.
func (f *checkFlags) register(cmd *cobra.Command, defaultSecrets string) {
	if f.formats == nil {
		f.formats = []string{string(report.Text), string(report.JSON), string(report.SARIF), string(report.GitHub), string(report.Markdown)}
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.shared.Cluster, "cluster", nil, "a `profile` such as openshift-4.20, a file of cluster objects, or live (repeatable)")
	flags.StringVar(&f.shared.Runtime, "runtime", "", "the container `runtime`: "+strings.Join(cluster.RuntimeNames(), ", ")+" (default: the profile's)")
	flags.StringArrayVar(&f.shared.Images, "images", nil, "an OCI layout or image archive at this `path`, searched before any registry (repeatable)")
	flags.StringVar(&f.shared.Platform, "platform", "", "the nodes' `os/arch` (default linux/amd64)")
	flags.StringVar(&f.shared.As, "as", "", "the `user` who creates bare Pods (default: an ordinary authenticated user)")
	flags.StringArrayVar(&f.shared.AsGroups, "as-group", nil, "a `group` of that user; give all of them (repeatable)")
	flags.BoolVar(&f.shared.AllowUnchecked, "allow-unchecked", false, "exit 0 in place of 3 when something could not be read")
	flags.StringVar(&f.format, "format", string(report.Text), "the `format` of the output: "+strings.Join(f.formats, ", "))
	flags.StringVar(&f.color, "color", colorAuto, "`when` to use colour: auto, always, never")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show every finding and everything unchecked in full")
	f.kube.register(flags)
	f.render.register(flags, defaultSecrets)

	complete(cmd, "format", func() []string { return f.formats })
}

func colorNames() []string { return []string{colorAuto, colorAlways, colorNever} }

// oneOf checks the value of a flag that takes one of a few words.
func oneOf(flag, value string, words []string) error {
	if slices.Contains(words, value) {
		return nil
	}
	return manifest.Errorf(manifest.Position{}, "--%s takes %s, not %q", flag, strings.Join(words, ", "), value).Suggest(value, words)
}

// options returns the options for checking paths.
func (f *checkFlags) options(a *app, paths []string) (check.Options, error) {
	options := check.Options{Dir: workingDir(), Connect: f.kube.connect, Hide: a.secrets.redactor.Add}
	if err := oneOf("color", f.color, colorNames()); err != nil {
		return options, err
	}
	a.color = f.color
	if err := oneOf("format", f.format, f.formats); err != nil {
		return options, err
	}
	if len(paths) > 0 && !slices.Contains(paths, render.StdinPath) {
		options.Dir = resolved(paths[0])
	}
	file, err := settings.Find(options.Dir)
	if err != nil {
		return options, err
	}
	if file != nil {
		f.render.offline = f.render.offline || file.Offline
		f.shared.AllowUnchecked = f.shared.AllowUnchecked || file.AllowUnchecked
	}
	if slices.Contains(f.shared.Cluster, cluster.Live) && f.render.offline && (file == nil || !file.Offline) {
		return options, fmt.Errorf("--cluster %s needs the network, which --offline forbids", cluster.Live)
	}
	f.shared.Namespace, f.shared.Offline = f.kube.namespace, f.render.offline
	options.Flags = f.shared
	options.Images = image.Options{Offline: f.render.offline, Cache: a.cache(), Progress: a.imageProgress()}
	options.Render, err = f.render.options(a, paths)
	return options, err
}

// style says how to print on standard output.
func (f *checkFlags) style(a *app) report.Style {
	style := report.Style{
		Format: report.Format(f.format), Color: a.usesColor(a.stdout), Width: textWidth(a.stdout),
		Verbose: f.verbose, Dir: workingDir(), Version: version(), Advice: f.advice, Redact: a.secrets.redactor.Redact,
	}
	style.Repository, _ = settings.Repository(style.Dir)
	return style
}

// print writes a result in the chosen format.
func (f *checkFlags) print(a *app, w io.Writer, result *check.Result) error {
	return report.Findings(w, result, f.style(a))
}

// finish prints a result, and returns the exit status that goes with it.
func (f *checkFlags) finish(a *app, result *check.Result) error {
	if err := f.print(a, a.stdout, result); err != nil {
		return err
	}
	if result.Failed() {
		return exitError{status: exitFailed}
	}
	return f.uncheckedStatus(result)
}

func (f *checkFlags) uncheckedStatus(result *check.Result) error {
	if result.Incomplete() && !f.shared.AllowUnchecked {
		return exitError{status: exitUnchecked}
	}
	return nil
}
