// Package console is what the commands of both executables share: the streams, errors,
// exit statuses, help, signals and the cache. It runs a tree of commands, and has none of its own.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"landfall/internal/cache"
	"landfall/internal/parallel"
	"landfall/internal/secret"
)

// The exit statuses. Each command's help says which it uses.
const (
	ExitFailed    = 1
	ExitUsage     = 2
	ExitUnchecked = 3
)

// ExitError ends a command with a status. Any other error gives ExitUsage.
type ExitError struct {
	Status int
	Err    error // nil if the command has said all there is to say
}

func (e ExitError) Error() string { return fmt.Sprint(e.Err) }
func (e ExitError) Unwrap() error { return e.Err }

// A Console is what the commands of one run share.
type Console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Redactor knows the secrets that the run has decrypted, and stands before Stderr.
	Redactor *secret.Redactor
	// Terminal is standard error without the redactor, for the user's editor.
	Terminal io.Writer
	Cache    func() *cache.Cache
	Color    string // the value of --color, for a command that has the flag
}

// A Program returns the commands that an executable has under a name.
type Program func(c *Console, name string) *cobra.Command

// Main runs the process's own command line, and exits.
func (p Program) Main() {
	ctx, stop := UntilSignal(context.Background())
	context.AfterFunc(ctx, stop) // the first signal asks for a clean end; a second one ends the process
	os.Exit(p.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}

// Run runs a command line, whose first word is the program's name, and returns the exit status.
func (p Program) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &Console{Stdin: stdin, Stdout: stdout, Stderr: stderr, Cache: sync.OnceValue(openCache)}
	defer func() { _ = c.Cache().Close() }() // only scratch space is left to remove
	c.guardSecrets()

	root := p(c, strings.TrimSuffix(filepath.Base(args[0]), ".exe"))
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetHelpFunc(c.help)
	root.SetUsageFunc(c.usage)
	root.SetArgs(args[1:])
	root.SetIn(c.Stdin)
	root.SetOut(c.Stdout)
	root.SetErr(c.Stderr)
	root.SetFlagErrorFunc(flagError)
	addCompletionCommand(root, args[1:])

	err := execute(ctx, root)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[ExitError](err)
	if !ok {
		exit = ExitError{Status: ExitUsage, Err: err}
	}
	if ctx.Err() != nil && errors.Is(exit.Err, context.Canceled) {
		exit.Err = errors.New("interrupted")
	}
	if exit.Err != nil {
		c.PrintError(exit.Err)
	}
	return exit.Status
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

// guardSecrets puts the redaction boundary in front of standard error, and of the libraries' logs.
func (c *Console) guardSecrets() {
	c.Redactor, c.Terminal = secret.NewRedactor(), c.Stderr
	c.Stderr = c.Redactor.Writer(c.Stderr)
	log.SetOutput(c.Stderr)
}
