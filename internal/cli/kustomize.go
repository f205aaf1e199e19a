package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"landfall/internal/render/versions"
)

// kustomizeCommand is the command line of the binary under the name kustomize.
func (a *app) kustomizeCommand() *cobra.Command {
	root := commandGroup("kustomize", "landfall, standing in for kustomize",
		a.kustomizeBuildCommand(), a.kustomizeEditCommand(), kustomizeCreateCommand(), a.kustomizeVersionCommand())
	root.PersistentFlags().Bool("stack-trace", false, "ignored")
	failLikeKustomize(root)
	return root
}

// failLikeKustomize gives every failure of a command and of those below it the status 1.
func failLikeKustomize(cmd *cobra.Command) {
	failing := func(do func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			err := do(cmd, args)
			if _, hasStatus := errors.AsType[exitError](err); err == nil || hasStatus {
				return err
			}
			return exitError{exitFailed, err}
		}
	}
	cmd.Args, cmd.RunE = failing(cmd.Args), failing(cmd.RunE)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{exitFailed, fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())}
	})
	for _, child := range cmd.Commands() {
		failLikeKustomize(child)
	}
}

func (a *app) kustomizeBuildCommand() *cobra.Command {
	var flags buildFlags
	cmd := &cobra.Command{
		Use:   "build [DIR]",
		Short: "Print the objects of the kustomization in a folder or at a git URL",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.build(cmd.Context(), &flags, orCurrentFolder(args)[0])
		},
	}
	flags.register(cmd, "keep")
	flags.charts.asKustomize = true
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
func (a *app) kustomizeVersionCommand() *cobra.Command {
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
				encoder := json.NewEncoder(a.stdout)
				encoder.SetIndent("", "  ")
				err = encoder.Encode(struct {
					Version  string `json:"version"`
					Landfall string `json:"landfall"`
					GoOS     string `json:"goOs"`
					GoArch   string `json:"goArch"`
				}{release, version(), runtime.GOOS, runtime.GOARCH})
			case format == "yaml":
				_, err = fmt.Fprintf(a.stdout, "version: %s\nlandfall: %q\ngoOs: %s\ngoArch: %s\n", release, version(), runtime.GOOS, runtime.GOARCH)
			case format != "":
				err = fmt.Errorf("--output takes yaml or json, not %q", format)
			case short:
				_, err = fmt.Fprintf(a.stdout, "{%s  landfall %s   }\n", release, version())
			default:
				_, err = fmt.Fprintln(a.stdout, release)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&short, "short", false, "print the form that Argo CD asks for")
	cmd.Flags().StringVarP(&format, "output", "o", "", "yaml or json")
	return cmd
}
