package build

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/atomicfile"
	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

// ArgoCommand has the commands for Argo CD's repo server.
func ArgoCommand(c *console.Console) *cobra.Command {
	group := console.CommandGroup("argocd", "Run inside Argo CD's repo server", argoInstallCommand(), argoDiscoverCommand(c), argoGenerateCommand(c))
	group.Example = "  landfall argocd install /custom-tools/kustomize"
	return group
}

// runByArgo reports whether the repo server, or its plugin server, has started this process.
func runByArgo() bool { return os.Getenv("ARGOCD_APP_NAME") != "" }

func argoInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "install FILE",
		Short:   "Copy this executable to a file, for an init container that has no shell",
		Example: "  landfall argocd install /custom-tools/kustomize",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return copySelf(args[0]) },
	}
}

func copySelf(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name the file, such as %s", path, filepath.Join(path, "kustomize"))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(path, program); err != nil {
		return err
	}
	return os.Chmod(path, 0o755) // the repo server runs as another user
}

func argoDiscoverCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "discover",
		Short: "Say whether the sidecar plugin builds the current folder",
		Long: `Print the file by which the plugin claims the current folder, or nothing.
It claims every kustomization, and a chart if the Application gives the plugin parameters.`,
		Example: "  landfall argocd discover",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			names := kustomize.FileNames()
			parameters, err := argoParameters()
			if len(parameters) > 0 {
				names = append(names, "Chart.yaml")
			}
			for _, name := range names {
				if _, absent := os.Stat(name); absent == nil && err == nil {
					_, err = fmt.Fprintln(c.Stdout, name)
				}
			}
			return err
		},
	}
}

func argoGenerateCommand(c *console.Console) *cobra.Command {
	var flags Flags
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Build the current folder, as a sidecar plugin of Argo CD",
		Long: `Build the kustomization or chart in the current folder, with what Argo CD puts in the environment:
the cluster's version and APIs, and the Application's name, namespace and parameters.
The parameters are values-files (an array), set and set-string (maps), and release-name. They apply to a chart.`,
		Example: "  landfall argocd generate --load-restrictor LoadRestrictionsNone",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			parameters, err := argoParameters()
			if err != nil {
				return err
			}
			if err := flags.render.charts.takeFromArgo(parameters); err != nil {
				return err
			}
			flags.forArgo = true
			flags.asChart = len(parameters) > 0 && isChart(".")
			return withSidecarAdvice(flags.Build(cmd.Context(), c, "."))
		},
	}
	flags.Register(cmd, "decrypt")
	return cmd
}

// withSidecarAdvice says where a setting belongs that Argo CD's own kustomize would have had.
func withSidecarAdvice(err error) error {
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		return err
	}
	advised := *fault
	switch {
	case strings.Contains(fault.Hint, "--load-restrictor"), errors.Is(err, kustomize.ErrNeedsPlugin):
		advised.Hint += "; flags belong in the generate command of the sidecar's plugin.yaml, which does not see kustomize.buildOptions"
	case errors.Is(err, remote.ErrUnavailable):
		advised.Hint = strings.TrimPrefix(fault.Hint+"; the sidecar gets Argo CD's git credentials only with `provideGitCreds: true` in its plugin.yaml", "; ")
	default:
		return err
	}
	return console.Failed(&advised)
}

// An argoParameter is an entry of an Application's spec.source.plugin.parameters.
type argoParameter struct {
	Name   string
	String string
	Array  []string
	Map    map[string]string
}

func argoParameters() ([]argoParameter, error) {
	var parameters []argoParameter
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("ARGOCD_APP_PARAMETERS"), "[]")), &parameters); err != nil {
		return nil, fmt.Errorf("ARGOCD_APP_PARAMETERS is not a list of parameters: %w", err)
	}
	return parameters, nil
}

// takeFromArgo reads the environment of a plugin. Whoever may write an Application
// controls its parameters, so they choose values and nothing else.
func (f *chartFlags) takeFromArgo(parameters []argoParameter) error {
	f.cluster.KubeVersion = cmp.Or(f.cluster.KubeVersion, os.Getenv("KUBE_VERSION"))
	f.cluster.APIVersions = append(f.cluster.APIVersions, commaSeparated(os.Getenv("KUBE_API_VERSIONS"))...)
	// An Application outside Argo CD's own namespace is called NAMESPACE_NAME.
	application := os.Getenv("ARGOCD_APP_NAME")
	f.target.ReleaseName = cmp.Or(f.target.ReleaseName, application[strings.LastIndex(application, "_")+1:])
	f.target.Namespace, f.target.IncludeCRDs = os.Getenv("ARGOCD_APP_NAMESPACE"), true

	folder, repository, err := argoFolders()
	if err != nil {
		return err
	}
	f.target.Repository = repository

	for _, parameter := range parameters {
		switch parameter.Name {
		case "release-name":
			f.target.ReleaseName = parameter.String
		case "set":
			f.set = append(f.set, parameter.settings()...)
		case "set-string":
			f.setString = append(f.setString, parameter.settings()...)
		case "values-files":
			for _, name := range parameter.Array {
				path := filepath.Join(folder, withBuildVariables(name))
				if strings.HasPrefix(name, "/") {
					path = filepath.Join(repository, withBuildVariables(name))
				}
				if _, err := (helm.Tree{Root: repository, Files: source.Disk(nil)}).Stat(path); err != nil {
					return err
				}
				f.target.ValuesFiles = append(f.target.ValuesFiles, path)
			}
		default:
			return fmt.Errorf("the plugin has no parameter %q; it has values-files, set, set-string and release-name", parameter.Name)
		}
	}
	return nil
}

func (p argoParameter) settings() []string {
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(p.Map)) {
		settings = append(settings, helm.SettingText(key, withBuildVariables(p.Map[key])))
	}
	return settings
}

// withBuildVariables fills in Argo CD's build environment, as its own Helm source does. Any other
// variable stays as it is written: the rest of the sidecar's environment holds its keys.
func withBuildVariables(text string) string {
	const name = `(ARGOCD_APP_(NAME|NAMESPACE|PROJECT_NAME|REVISION(_SHORT(_8)?)?|SOURCE_(PATH|REPO_URL|TARGET_REVISION))|KUBE_(VERSION|API_VERSIONS))`
	return regexp.MustCompile(`\$\$?(\{`+name+`\}|`+name+`\b)`).ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		return os.Getenv(strings.Trim(reference, "${}"))
	})
}

// argoFolders returns the application's folder, and the top of the plugin's copy of the repository, which has no .git.
func argoFolders() (application, repository string, err error) {
	application, err = os.Getwd()
	if err == nil {
		application, err = filepath.EvalSymlinks(application)
	}
	below := string(filepath.Separator) + filepath.Clean(os.Getenv("ARGOCD_APP_SOURCE_PATH"))
	return application, strings.TrimSuffix(application, below), err
}
