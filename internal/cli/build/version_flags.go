package build

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"landfall/internal/render/versions"
)

// versionFlags name the releases of kustomize and Helm to render as.
type versionFlags struct{ kustomize, helm string }

func (f *versionFlags) register(flags *pflag.FlagSet) {
	add := func(text *string, tool *versions.Tool) {
		flags.StringVar(text, tool.Flag, "", fmt.Sprintf("render as this `version` of %s does (default %s)", tool.Name, tool.Default))
	}
	add(&f.kustomize, versions.Kustomize)
	add(&f.helm, versions.Helm)
}

func (f *versionFlags) set() (versions.Set, error) {
	kustomize, kustomizeErr := chooseVersion(versions.Kustomize, f.kustomize)
	helm, helmErr := chooseVersion(versions.Helm, f.helm)
	return versions.Set{Kustomize: kustomize, Helm: helm}, errors.Join(kustomizeErr, helmErr)
}

// chooseVersion reads a flag's value or, without one, a variable such as LANDFALL_HELM_VERSION.
func chooseVersion(tool *versions.Tool, given string) (versions.Version, error) {
	source := "--" + tool.Flag
	if given == "" {
		source = "LANDFALL_" + strings.ToUpper(tool.Name) + "_VERSION"
		given = os.Getenv(source)
	}
	version, err := tool.Parse(given)
	if err != nil {
		return version, fmt.Errorf("%s: %w", source, err)
	}
	return version, nil
}
