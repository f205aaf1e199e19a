package build

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/helmpath"

	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// chartFlags say how charts are rendered and remote bases fetched.
type chartFlags struct {
	all            *pflag.FlagSet
	enabled        bool
	asKustomize    bool
	cluster        kustomize.Charts
	target         render.ChartOptions
	set, setString []string
}

func (f *chartFlags) register(flags *pflag.FlagSet) {
	f.all = flags
	flags.StringSliceVarP(&f.target.ValuesFiles, "values", "f", nil, "a values `file` for the chart named as PATH; it may be encrypted (repeatable, or with commas)")
	flags.StringArrayVar(&f.set, "set", nil, "`key=value` for the chart named as PATH (repeatable)")
	flags.StringArrayVar(&f.setString, "set-string", nil, "as --set, but `key=value` is always a string")
	flags.StringVar(&f.target.ReleaseName, "release-name", "", "the release's `name`, for a chart as PATH")
	flags.BoolVar(&f.target.IncludeCRDs, "include-crds", false, "include the crds folder of a chart as PATH")
	flags.BoolVar(&f.target.SkipTests, "skip-tests", false, "leave out the test hooks of a chart as PATH")
	flags.StringVar(&f.cluster.KubeVersion, "helm-kube-version", "", "the Kubernetes `version` that charts see")
	flags.StringArrayVar(&f.cluster.APIVersions, "helm-api-versions", nil, "a further `API` that charts see (repeatable)")

	// Build options that are shared with kustomize must work as they are.
	flags.BoolVar(&f.enabled, "enable-helm", false, "render helmCharts")
	flags.String("helm-command", "", "ignored: no helm program is run")
	flags.Bool("helm-debug", false, "ignored")
	for _, name := range []string{"enable-helm", "helm-command", "helm-debug"} {
		flags.Lookup(name).Hidden = true
	}
}

func (f *chartFlags) apply(c *console.Console, options *render.Options, offline bool) error {
	if len(f.target.ValuesFiles)+len(f.set)+len(f.setString) > 0 && !slices.ContainsFunc(console.OrCurrentFolder(f.all.Args()), isChart) {
		return errors.New("values are for a chart, and PATH names none; give manifests as PATH, and a kustomization's values under helmCharts")
	}
	options.Remotes = remote.New(remote.Options{Cache: c.Cache(), Offline: offline, Tenant: os.Getenv("ARGOCD_APP_PROJECT_NAME")})
	options.Charts = f.cluster
	options.Charts.Engine = helm.New(helm.Options{Remote: options.Remotes, Logins: helmLogins(), Mirrors: sync.OnceValues(f.mirrors)})
	if f.asKustomize {
		options.Charts.Disabled, options.Charts.UseConfigHome = !f.enabled, true
	}
	options.Chart = f.target
	if namespace := f.all.Lookup("namespace"); namespace != nil {
		options.Chart.Namespace = namespace.Value.String()
	}
	for _, text := range f.set {
		options.Chart.Set = append(options.Chart.Set, helm.Setting{Text: text, At: manifest.NewSource("--set", nil).At(0, 0)})
	}
	for _, text := range f.setString {
		options.Chart.Set = append(options.Chart.Set, helm.Setting{Text: text, AsString: true, At: manifest.NewSource("--set-string", nil).At(0, 0)})
	}
	return nil
}

// mirrors are those of the first PATH's settings. kustomize knows of none.
func (f *chartFlags) mirrors() (settings.Mirrors, error) {
	if f.asKustomize {
		return nil, nil
	}
	file, err := settings.Find(source.Resolved(console.OrCurrentFolder(f.all.Args())[0]))
	if file == nil {
		return nil, err
	}
	return file.Mirrors, nil
}

func isChart(path string) bool {
	_, err := os.Stat(filepath.Join(path, "Chart.yaml"))
	return err == nil || filepath.Base(path) == "Chart.yaml" || filepath.Ext(path) == ".tgz"
}

func helmLogins() helm.Logins {
	return helm.Logins{
		Repositories: cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")),
		Registries:   cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")),
	}
}
