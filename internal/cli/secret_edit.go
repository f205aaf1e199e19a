package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"landfall/internal/secret/upkeep"
)

func (a *app) editCommand(flags *upkeepFlags) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "edit FILE",
		Short:   "Change or create an encrypted file in your editor",
		Example: `  landfall secret edit overlays/prod/db.sops.yaml`,
		Long: `Open the plaintext in $SOPS_EDITOR, $VISUAL or $EDITOR, in a folder that is backed
by memory, and encrypt it again. Values that you leave alone keep their
ciphertext. An edit that cannot be saved is kept, and the error says where.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, paths, err := flags.keeper(a, args...)
			if err != nil {
				return err
			}
			editor, err := a.editor(dir)
			if err != nil {
				return err
			}
			changed, err := keeper.Edit(cmd.Context(), paths[0], editor)
			if err != nil {
				return failed(err)
			}
			outcome := "unchanged"
			if changed {
				outcome = "saved"
			}
			fmt.Fprintln(a.stderr, outcome, shownPath(paths[0]))
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "plaintext-dir", "", "the `folder` for the plaintext while you edit (default: one that is backed by memory)")
	return cmd
}

func (a *app) editor(dir string) (upkeep.Editor, error) {
	if dir == "" {
		candidates := []string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", os.TempDir()}
		found := slices.IndexFunc(candidates, upkeep.InMemory)
		if found < 0 {
			return upkeep.Editor{}, errors.New("no folder here is known to be backed by memory; name one for the plaintext, such as a RAM disk, with --plaintext-dir")
		}
		dir = candidates[found]
	}
	line := cmp.Or(os.Getenv("SOPS_EDITOR"), os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	argv, err := shlex.Split(line)
	if err != nil || len(argv) == 0 {
		return upkeep.Editor{}, fmt.Errorf("the editor %q is not a command line; set EDITOR", line)
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return upkeep.Editor{}, fmt.Errorf("cannot find the editor %q; set EDITOR", argv[0])
	}
	open := func(path string) error {
		// Ctrl-C reaches this process too, and belongs to the editor.
		interrupts := make(chan os.Signal, 1)
		signal.Notify(interrupts, os.Interrupt)
		defer signal.Stop(interrupts)
		cmd := exec.Command(argv[0], slices.Concat(argv[1:], []string{path})...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout, a.secrets.terminal
		return cmd.Run()
	}
	return upkeep.Editor{Dir: dir, Open: open, Retry: a.askToEditAgain}, nil
}

func (a *app) askToEditAgain(problem error) bool {
	if in, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
		return false
	}
	a.printError(problem)
	fmt.Fprint(a.secrets.terminal, "Edit again? [Y/n] ")
	answer, err := bufio.NewReader(a.stdin).ReadString('\n')
	return err == nil && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n")
}
