package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/atomicfile"
	"landfall/internal/cli/console"
	"landfall/internal/report/page"
	"landfall/internal/secret/upkeep"
)

func (a *app) resealCommand(flags *upkeepFlags) *cobra.Command {
	var yes, show bool
	cmd := &cobra.Command{
		Use:     "reseal FILE",
		Short:   "Accept a file whose MAC no longer matches, after a merge or an edit as text",
		Example: `  landfall secret reseal overlays/prod/db.sops.yaml`,
		Long: `Show what the file holds and who can read it, ask, and give it a new MAC. Values that were
pasted in are encrypted, and git's conflict over the MAC is resolved. Encrypted
values are shown only on a terminal, or with --show-values.

A MAC also fails when somebody has tampered with the file, so read before you accept.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, paths, err := flags.keeper(a, args...)
			if err != nil {
				return err
			}
			resealing, err := keeper.PrepareReseal(cmd.Context(), paths[0])
			if err != nil {
				return console.Failed(err)
			}
			if resealing == nil {
				fmt.Fprintln(a.Stderr, "intact", shownPath(paths[0]))
				return nil
			}
			// A CI job may have a terminal too, but nobody there is asked.
			if _, err := fmt.Fprint(a.Stdout, describeResealing(resealing, show || !yes && console.TerminalWidth(a.Stdout) > 0)); err != nil {
				return console.Failed(err)
			}
			return console.Failed(a.acceptResealing(resealing, yes))
		},
	}
	flags.registerAllowPlain(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept without being asked")
	cmd.Flags().BoolVar(&show, "show-values", false, "show encrypted values wherever the output goes")
	return cmd
}

func (a *app) acceptResealing(resealing *upkeep.Resealing, yes bool) error {
	if !yes {
		if answer, _ := a.ask("Accept this, and seal the file again? [y/N] "); answer != "y" && answer != "yes" {
			return errors.New("not accepted, so nothing was changed; answer y, or pass --yes")
		}
	}
	if err := atomicfile.Update(resealing.Change); err != nil {
		return err
	}
	fmt.Fprintln(a.Stderr, "resealed", shownPath(resealing.Change.Path))
	return nil
}

func describeResealing(resealing *upkeep.Resealing, showSecrets bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s has changed since it was sealed. It now holds:\n", shownPath(resealing.Change.Path))
	hidden := false
	for _, entry := range resealing.Entries {
		state, text := "plain", entry.Text
		if entry.Pasted {
			state = "to encrypt"
		} else if entry.Secret {
			state = "encrypted"
		}
		if entry.Secret && !showSecrets {
			text, hidden = "***", true
		}
		fmt.Fprintf(&out, "  %-10s  %s\n", state, page.Inert(entry.Name+": "+text))
	}
	for _, group := range resealing.Policy.Groups {
		for _, key := range group {
			fmt.Fprintf(&out, "  %-10s  %s\n", "reader", page.Inert(key.String()))
		}
	}
	if hidden {
		out.WriteString("--show-values shows what is hidden.\n")
	}
	return out.String()
}
