package build

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"landfall/internal/cli/console"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// RenderFlags are the flags of every command that renders.
type RenderFlags struct {
	Offline       bool
	restrictor    string
	plugins, exec bool
	stdinName     string
	Secrets       SecretFlags
	charts        chartFlags
	versions      versionFlags
}

// Register adds the flags; defaultSecrets is the command's default for --secrets.
func (f *RenderFlags) Register(flags *pflag.FlagSet, defaultSecrets string) {
	flags.BoolVar(&f.Offline, "offline", false, "use no network")
	flags.StringVar(&f.restrictor, "load-restrictor", settings.RootOnly, "with "+settings.NoRestrictions+", a kustomization may read files outside its folder")
	flags.BoolVar(&f.plugins, "enable-alpha-plugins", false, "run kustomize's executable plugins")
	flags.BoolVar(&f.exec, "enable-exec", false, "with --enable-alpha-plugins, also run the programs that KRM functions name")
	flags.StringVar(&f.stdinName, "stdin-filename", console.StdinName, "the `name` by which messages call standard input")
	f.Secrets.register(flags, defaultSecrets)
	f.charts.register(flags)
	f.versions.register(flags)
}

// Options returns the options for rendering paths.
func (f *RenderFlags) Options(c *console.Console, paths []string) (render.Options, error) {
	var options render.Options
	if f.restrictor != settings.RootOnly && f.restrictor != settings.NoRestrictions {
		return options, fmt.Errorf("--load-restrictor takes %s or %s, not %q", settings.RootOnly, settings.NoRestrictions, f.restrictor)
	}
	options.Unrestricted = f.restrictor == settings.NoRestrictions
	if f.plugins {
		options.Plugins = kustomize.Plugins{Enabled: true, Exec: f.exec, Homes: pluginHomes(), Environ: os.Environ(), Stderr: c.Stderr}
	}
	var err error
	options.Streams, err = c.ReadStreams(slices.Concat(paths, f.charts.target.ValuesFiles), f.stdinName)
	if err != nil {
		return options, err
	}
	if err := f.Secrets.apply(c, &options); err != nil {
		return options, err
	}
	if err := f.charts.apply(c, &options, f.Offline); err != nil {
		return options, err
	}
	chosen, err := f.versions.set()
	options.Version, options.Charts.Version = chosen.Kustomize, chosen.Helm
	return options, err
}

// Deploying is for a command that has taken these flags into another set, and that installs charts as helm install does.
func (f *RenderFlags) Deploying(flags *pflag.FlagSet) {
	f.charts.all = flags
	f.charts.target.IncludeCRDs, flags.Lookup("include-crds").DefValue = true, "true"
}

// pluginHomes lists where kustomize looks for executable plugins.
func pluginHomes() []string {
	var homes []string
	for _, place := range [][]string{
		{"KUSTOMIZE_PLUGIN_HOME"},
		{"XDG_CONFIG_HOME", "kustomize", "plugin"},
		{"HOME", ".config", "kustomize", "plugin"},
		{"HOME", "kustomize", "plugin"},
	} {
		place[0] = os.Getenv(place[0])
		if place[0] != "" {
			homes = append(homes, filepath.Join(place...))
		}
	}
	return homes
}
