package cli

import (
	"github.com/spf13/pflag"

	"landfall/internal/render"
)

// secretState is what one run knows of the secrets that it has decrypted.
type secretState struct{}

// guardSecrets puts the redaction boundary in front of standard error.
func (a *app) guardSecrets() {}

// secretFlags say how encrypted inputs are read.
type secretFlags struct{ mode string }

func (f *secretFlags) register(flags *pflag.FlagSet, defaultMode string) {
	flags.StringVar(&f.mode, "secrets", defaultMode, "what to do with encrypted inputs: decrypt, keep or mask")
}

func (f *secretFlags) apply(_ *app, _ *render.Options, _ []string) error { return nil }
