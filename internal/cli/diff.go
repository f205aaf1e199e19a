package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/deploy"
	"landfall/internal/manifest"
	"landfall/internal/report"
)

// The exit statuses of diff are kubectl's.
const (
	exitDifferent = 1
	exitTrouble   = 2
)

func (a *app) diffCommand() *cobra.Command {
	var flags deployFlags
	var since string
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Show what a change does to each cluster, or what apply would change in a live one",
		Long: `With --since, show what the working tree changes in each cluster, as Flux or Argo CD
would deploy it: what is deleted or restarted, the new findings, and each field
with the line that caused it. That needs no cluster and no key.

Without it, show how each live object would change, and which containers would run
as someone else. Secret and decrypted values are masked wherever they appear.

Exit status: 0 no difference, 1 some difference, 2 trouble, 3 a root could not be
compared.`,
		Example: `  landfall diff --since origin/main
  landfall diff --since origin/main --format markdown   # a pull-request comment
  landfall diff overlays/prod
  landfall diff overlays/prod --prune --applyset shop   # and what would be deleted`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("since") {
				return a.diffSince(cmd, &flags.check, console.OrCurrentFolder(args), since)
			}
			if err := refuseFlags(cmd, sinceDiffFlags, "needs --since"); err != nil {
				return err
			}
			if err := flags.validate(); err != nil {
				return err
			}
			run, err := flags.prepare(cmd.Context(), a, console.OrCurrentFolder(args))
			if err != nil {
				return console.ExitError{Status: exitTrouble, Err: err}
			}
			different, err := run.diff(cmd.Context())
			run.printWarnings()
			switch {
			case err != nil:
				run.printFailure(err)
				return console.ExitError{Status: exitTrouble}
			case different:
				return console.ExitError{Status: exitDifferent}
			}
			return nil
		},
	}
	flags.register(cmd, "do not compare who the containers run as")
	flags.check.registerSince(cmd, &since)
	return cmd
}

func (d *deployment) diff(ctx context.Context) (different bool, err error) {
	if err := d.plan.DryRun(ctx); err != nil {
		return false, err
	}
	if err := d.plan.FindStale(ctx); err != nil {
		return false, err
	}
	differences, err := d.plan.Differences()
	if err != nil {
		return false, err
	}
	var identities []check.Change
	if !d.skipCheck && slices.ContainsFunc(differences, func(one deploy.Difference) bool { return one.Action == deploy.Configure }) {
		var complete bool
		identities, complete, err = d.plan.IdentityChanges(ctx, d.check)
		if err != nil {
			return false, &manifest.Error{Message: "cannot compare identities: " + d.plan.Redact(err.Error()), Hint: "--skip-check leaves them out"}
		}
		if !complete {
			d.PrintNotices([]manifest.Note{{Text: "some images could not be read, so a change of identity may be missing; `landfall whoami` lists them"}})
		}
	}
	remarks := slices.DeleteFunc(d.plan.Changes(), func(change deploy.Change) bool { return change.Remark == "" })
	return len(differences) > 0, errors.Join(
		report.Differences(d.Stdout, differences, identities, d.style),
		report.Actions(d.Stderr, remarks, "", d.stderrStyle()))
}
