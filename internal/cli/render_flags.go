package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// renderFlags are the flags of every command that renders.
type renderFlags struct {
	offline       bool
	restrictor    string
	plugins, exec bool
	stdinName     string
	secrets       secretFlags
	charts        chartFlags
	versions      versionFlags
}

// register adds the flags; defaultSecrets is the command's default for --secrets.
func (f *renderFlags) register(flags *pflag.FlagSet, defaultSecrets string) {
	flags.BoolVar(&f.offline, "offline", false, "use no network")
	flags.StringVar(&f.restrictor, "load-restrictor", settings.RootOnly, "with "+settings.NoRestrictions+", a kustomization may read files outside its folder")
	flags.BoolVar(&f.plugins, "enable-alpha-plugins", false, "run kustomize's executable plugins")
	flags.BoolVar(&f.exec, "enable-exec", false, "with --enable-alpha-plugins, also run the programs that KRM functions name")
	flags.StringVar(&f.stdinName, "stdin-filename", stdinName, "the `name` by which messages call standard input")
	f.secrets.register(flags, defaultSecrets)
	f.charts.register(flags)
	f.versions.register(flags)
}

// options returns the options for rendering paths.
func (f *renderFlags) options(a *app, paths []string) (render.Options, error) {
	var options render.Options
	if f.restrictor != settings.RootOnly && f.restrictor != settings.NoRestrictions {
		return options, fmt.Errorf("--load-restrictor takes %s or %s, not %q", settings.RootOnly, settings.NoRestrictions, f.restrictor)
	}
	options.Unrestricted = f.restrictor == settings.NoRestrictions
	if f.plugins {
		options.Plugins = kustomize.Plugins{Enabled: true, Exec: f.exec, Homes: pluginHomes(), Environ: os.Environ(), Stderr: a.stderr}
	}
	var err error
	options.Streams, err = a.readStreams(slices.Concat(paths, f.charts.target.ValuesFiles), f.stdinName)
	if err != nil {
		return options, err
	}
	if err := f.secrets.apply(a, &options, paths); err != nil {
		return options, err
	}
	if err := f.charts.apply(a, &options, f.offline); err != nil {
		return options, err
	}
	chosen, err := f.versions.set()
	options.Version, options.Charts.Version = chosen.Kustomize, chosen.Helm
	return options, err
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

// orCurrentFolder gives PATH its default.
func orCurrentFolder(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}
