package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/render/versions"
)

// Kustomize is the command line of landfall-kustomize, and of landfall under the name kustomize.
func Kustomize(c *console.Console, name string) *cobra.Command {
	root := console.CommandGroup(name, "landfall, standing in for kustomize",
		kustomizeBuildCommand(c), kustomizeEditCommand(c), kustomizeCreateCommand(), kustomizeVersionCommand(c), ArgoCommand(c))
	root.PersistentFlags().Bool("stack-trace", false, "ignored")
	failLikeKustomize(root)
	return root
}

// failLikeKustomize gives every failure of a command and of those below it the status 1.
func failLikeKustomize(cmd *cobra.Command) {
	failing := func(do func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			err := do(cmd, args)
			if _, hasStatus := errors.AsType[console.ExitError](err); err == nil || hasStatus {
				return err
			}
			return console.Failed(err)
		}
	}
	cmd.Args, cmd.RunE = failing(cmd.Args), failing(cmd.RunE)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return console.ExitError{Status: console.ExitFailed, Err: fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())}
	})
	for _, child := range cmd.Commands() {
		failLikeKustomize(child)
	}
}

func kustomizeBuildCommand(c *console.Console) *cobra.Command {
	var flags Flags
	cmd := &cobra.Command{
		Use:   "build [DIR]",
		Short: "Print the objects of the kustomization in a folder or at a git URL",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.Build(cmd.Context(), c, console.OrCurrentFolder(args)[0])
		},
	}
	flags.Register(cmd, "keep")
	flags.render.charts.asKustomize = true
	set := cmd.Flags()
	set.Lookup("enable-helm").Hidden = false
	// A kustomization with a function that runs in a container fails whatever these say.
	const forContainers = "ignored: no function runs in a container"
	set.Bool("as-current-user", false, forContainers)
	set.Bool("network", false, forContainers)
	set.String("network-name", "", forContainers)
	set.StringArray("mount", nil, forContainers)
	set.StringArrayP("env", "e", nil, forContainers)
	return cmd
}

// kustomizeVersionCommand prints kustomize's version before any other digit: Argo CD
// takes the first number that it sees, and chooses its calls by it.
func kustomizeVersionCommand(c *console.Console) *cobra.Command {
	var short bool
	var format string
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version of kustomize that this stands in for", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			chosen, err := chooseVersion(versions.Kustomize, "")
			if err != nil {
				return err
			}
			release := "v" + versions.Kustomize.Or(chosen).String()
			switch {
			case format == "json":
				encoder := json.NewEncoder(c.Stdout)
				encoder.SetIndent("", "  ")
				err = encoder.Encode(struct {
					Version  string `json:"version"`
					Landfall string `json:"landfall"`
					GoOS     string `json:"goOs"`
					GoArch   string `json:"goArch"`
				}{release, console.Version(), runtime.GOOS, runtime.GOARCH})
			case format == "yaml":
				_, err = fmt.Fprintf(c.Stdout, "version: %s\nlandfall: %q\ngoOs: %s\ngoArch: %s\n", release, console.Version(), runtime.GOOS, runtime.GOARCH)
			case format != "":
				err = fmt.Errorf("--output takes yaml or json, not %q", format)
			case short:
				_, err = fmt.Fprintf(c.Stdout, "{%s  landfall %s   }\n", release, console.Version())
			default:
				_, err = fmt.Fprintln(c.Stdout, release)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&short, "short", false, "print the form that Argo CD asks for")
	cmd.Flags().StringVarP(&format, "output", "o", "", "yaml or json")
	return cmd
}
