package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/secret/upkeep"
	"landfall/internal/source"
)

func (a *app) editCommand(flags *upkeepFlags) *cobra.Command {
	var dir, resume string
	cmd := &cobra.Command{
		Use:     "edit FILE",
		Short:   "Change or create an encrypted file in your editor",
		Example: `  landfall secret edit overlays/prod/db.sops.yaml`,
		Long: `Open the plaintext in $SOPS_EDITOR, $VISUAL or $EDITOR, in a folder that is backed
by memory, and encrypt it again. Values that you leave alone keep their
ciphertext. An edit that cannot be saved is kept encrypted, and the error says where.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, paths, err := flags.keeper(a, args...)
			if err != nil {
				return err
			}
			user, err := a.newEditor(dir)
			if err != nil {
				return err
			}
			// No signal may end the process while there is plaintext to remove, or an edit to keep.
			// That goes for Ctrl-C, which belongs to the editor, and for a closing terminal's second SIGHUP.
			_, stop := console.UntilSignal(context.Background())
			defer stop()
			editor := upkeep.Editor{Change: user.change, Retry: user.retry, Dir: source.Resolved(user.dir), Resume: resume}
			changed, err := keeper.Edit(cmd.Context(), paths[0], editor)
			if err != nil {
				return console.Failed(err)
			}
			outcome := "unchanged"
			if changed {
				outcome = "saved"
			}
			fmt.Fprintln(a.Stderr, outcome, shownPath(paths[0]))
			return nil
		},
	}
	flags.registerAllowPlain(cmd)
	cmd.Flags().StringVar(&dir, "plaintext-dir", "", "the `folder` for the plaintext while you edit (default: one that is backed by memory)")
	cmd.Flags().StringVar(&resume, "resume", "", "start from this `file`, in which an earlier edit was kept, and remove it once it is saved")
	return cmd
}
