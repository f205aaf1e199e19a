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
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"landfall/internal/cache"
	"landfall/internal/parallel"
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
	if ctx.Err() != nil && errors.Is(exit.err, context.Canceled) {
		exit.err = errors.New("interrupted")
	}
	if exit.err != nil {
		a.printError(exit.err)
	}
	return exit.status
}

// execute turns a panic into an error that quotes none of the input.
func execute(ctx context.Context, root *cobra.Command) (err error) {
	defer parallel.Recover(&err)
	return root.ExecuteContext(ctx)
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
