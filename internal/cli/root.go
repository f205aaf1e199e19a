// Package cli is the command line. Each command parses its flags, calls one
// function of another package and prints. Only this package reads flags, the
// environment and the terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"landfall/internal/cache"
)

// The exit statuses. Each command's help says which it uses.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitUnchecked = 3
)

// exitError ends a command with a status. Any other error gives exitUsage.
type exitError struct {
	status int
	err    error // nil if the command has said all there is to say
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

// app is what the commands of one run share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	cache          func() *cache.Cache
	secrets        secretState
	color          string // the value of --color, for a command that has the flag
}

// Main runs the command line, whose first word is the program's name, and returns the exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, cache: sync.OnceValue(openCache)}
	defer func() { _ = a.cache().Close() }() // only scratch space is left to remove
	a.guardSecrets()

	root := a.rootCommand(strings.TrimSuffix(filepath.Base(args[0]), ".exe"))
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetHelpFunc(a.help)
	root.SetUsageFunc(a.usage)
	root.SetArgs(args[1:])
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(flagError)
	addCompletionCommand(root, args[1:])

	err := execute(ctx, root)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{status: exitUsage, err: err}
	}
	if exit.err != nil {
		a.printError(exit.err)
	}
	return exit.status
}

// execute turns a panic into an error, so that its text is redacted like any other.
func execute(ctx context.Context, root *cobra.Command) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			_, _ = root.ErrOrStderr().Write(debug.Stack())
			err = fmt.Errorf("a fault in landfall, please report it: %v", cause)
		}
	}()
	return root.ExecuteContext(ctx)
}

func (a *app) rootCommand(name string) *cobra.Command {
	if name == "kustomize" {
		return a.kustomizeCommand()
	}
	root := &cobra.Command{
		Use:     "landfall",
		Version: version(),
		Short:   "See how your Kubernetes manifests will land before you push them, then land them",
		Example: `  landfall check .                             # what will be refused, will not start or will crash
  landfall whoami --cluster openshift-4.20 .   # who every container will be
  landfall build overlays/prod                 # kustomize, Helm and SOPS in one call`,
	}
	root.SetVersionTemplate(versionLine())
	if name == "kubectl-landfall" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl landfall"}
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Before you push", slices.Concat(a.checkCommands(), []*cobra.Command{a.tryCommand(), superviseCommand()}, []*cobra.Command{a.fixCommand()})},
		{"Build and deploy", slices.Concat([]*cobra.Command{a.buildCommand(), a.diffCommand(), a.applyCommand()}, []*cobra.Command{a.secretCommand()})},
		{"Set up", slices.Concat([]*cobra.Command{a.snapshotCommand()}, []*cobra.Command{a.argoCommand()}, []*cobra.Command{a.versionCommand()})},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		root.SetCompletionCommandGroupID(group.title) // the last one stays
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			completeSharedFlags(cmd)
			root.AddCommand(cmd)
		}
	}
	return root
}

func openCache() *cache.Cache {
	if dir := os.Getenv("LANDFALL_CACHE"); dir != "" {
		return cache.New(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return cache.New("")
	}
	return cache.New(filepath.Join(dir, "landfall"))
}
