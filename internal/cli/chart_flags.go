package cli

import (
	"github.com/spf13/pflag"

	"landfall/internal/render"
)

// chartFlags say how charts are rendered and remote bases fetched.
type chartFlags struct{ enabled bool }

func (f *chartFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.enabled, "enable-helm", false, "accepted for kustomize's sake; charts need no flag")
}

func (f *chartFlags) apply(_ *app, _ *render.Options, _ bool) error { return nil }
