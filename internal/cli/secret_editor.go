package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/shlex"
	"golang.org/x/term"

	"landfall/internal/atomicfile"
	"landfall/internal/cli/console"
	"landfall/internal/secret/upkeep"
)

// editPrefix starts the name of the folder that holds a plaintext while its editor runs.
const editPrefix = "landfall-edit-"

// editorGrace is how long an editor has to end, once landfall has been told to.
const editorGrace = 2 * time.Second

func plaintextDirs() []string {
	return slices.DeleteFunc([]string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", os.TempDir()}, func(dir string) bool { return !upkeep.InMemory(dir) })
}

// removeAbandonedEdits removes the plaintext of edits whose landfall was killed.
func removeAbandonedEdits() {
	for _, dir := range plaintextDirs() {
		atomicfile.RemoveAbandoned(dir, editPrefix)
	}
}

// userEditor runs the user's editor on plaintext.
type userEditor struct {
	*app
	argv []string
	dir  string
}

func (a *app) newEditor(dir string) (userEditor, error) {
	dir = cmp.Or(dir, cmp.Or(plaintextDirs()...))
	if dir == "" {
		return userEditor{}, errors.New("no folder here is known to be backed by memory; name one for the plaintext, such as a RAM disk, with --plaintext-dir")
	}
	line := cmp.Or(os.Getenv("SOPS_EDITOR"), os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	argv, err := shlex.Split(line)
	if err != nil || len(argv) == 0 {
		return userEditor{}, fmt.Errorf("the editor %q is not a command line; set EDITOR", line)
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return userEditor{}, fmt.Errorf("cannot find the editor %q; set EDITOR", argv[0])
	}
	return userEditor{app: a, argv: argv, dir: dir}, nil
}

// change has the plaintext in a file for as long as the editor runs. A signal ends the editor.
func (e userEditor) change(name string, text []byte) ([]byte, error) {
	ctx, stop := signal.NotifyContext(context.Background(), console.EndingSignals()...)
	defer stop()

	file, err := atomicfile.NewTemp(e.dir, editPrefix, name, text)
	if err != nil {
		return text, fmt.Errorf("making a file for the editor: %w", err)
	}
	cmd := exec.CommandContext(ctx, e.argv[0], slices.Concat(e.argv[1:], []string{file.Path})...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = e.Stdin, e.Stdout, e.Terminal
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, editorGrace
	err = cmd.Run()
	if ctx.Err() != nil {
		err = upkeep.ErrInterrupted
	} else if err != nil {
		err = fmt.Errorf("the editor failed: %w", err)
	}
	edited, readErr := os.ReadFile(file.Path)
	if readErr != nil {
		edited = text
	}
	if errors.Is(readErr, fs.ErrNotExist) {
		readErr = errors.New("the editor has removed the file")
	}
	return edited, errors.Join(cmp.Or(err, readErr), file.Remove())
}

// retry returns the problem, unless the user wants to mend it.
func (e userEditor) retry(problem error) error {
	if in, ok := e.Stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
		return problem
	}
	e.PrintError(problem)
	answer, err := e.ask("Edit again? [Y/n] ")
	switch {
	case errors.Is(err, upkeep.ErrInterrupted):
		return err
	case err != nil || strings.HasPrefix(answer, "n"):
		return problem
	}
	return nil
}

// ask returns the next line of standard input, in lower case.
func (a *app) ask(question string) (string, error) {
	ctx, stop := console.UntilSignal(context.Background())
	defer stop()
	fmt.Fprint(a.Terminal, question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answers <- line
	}()
	select {
	case <-ctx.Done():
		return "", upkeep.ErrInterrupted
	case line := <-answers:
		if line == "" {
			fmt.Fprintln(a.Terminal)
			return "", io.EOF
		}
		return strings.ToLower(strings.TrimSpace(line)), nil
	}
}
