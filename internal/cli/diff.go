package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/compare"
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
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Show what apply would change in a live cluster",
		Long: `Show how each live object would change, and which containers would run as
someone else. Secret and decrypted values are masked wherever they appear.

Exit status: 0 no difference, 1 some difference, 2 trouble.`,
		Example: `  landfall diff overlays/prod
  landfall diff overlays/prod --prune --applyset shop   # and what would be deleted`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.validate(); err != nil {
				return err
			}
			run, err := flags.prepare(cmd.Context(), a, orCurrentFolder(args))
			if err != nil {
				return exitError{exitTrouble, err}
			}
			different, err := run.diff(cmd.Context())
			run.printWarnings()
			switch {
			case err != nil:
				run.printFailure(err)
				return exitError{status: exitTrouble}
			case different:
				return exitError{status: exitDifferent}
			}
			return nil
		},
	}
	flags.register(cmd, "do not compare who the containers run as")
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
		if identities, err = d.identityChanges(ctx); err != nil {
			return false, &manifest.Error{Message: "cannot compare identities: " + d.plan.Redact(err.Error()), Hint: "--skip-check leaves them out"}
		}
	}
	remarks := slices.DeleteFunc(d.plan.Changes(), func(change deploy.Change) bool { return change.Remark == "" })
	return len(differences) > 0, errors.Join(
		report.Differences(d.stdout, differences, identities, d.style),
		report.Actions(d.stderr, remarks, "", d.stderrStyle()))
}

func (d *deployment) identityChanges(ctx context.Context) ([]check.Change, error) {
	before, after, err := d.plan.Versions()
	if err != nil {
		return nil, err
	}
	options := d.check
	options.StopAfter = check.Processes
	checker := check.New(options)
	was, err := checker.Objects(ctx, before)
	if err != nil {
		return nil, err
	}
	becomes, err := checker.Objects(ctx, after)
	if err != nil {
		return nil, err
	}
	if becomes.Incomplete() {
		d.printNotices([]manifest.Note{{Text: "some images could not be read, so a change of identity may be missing; `landfall whoami` lists them"}})
	}
	changes := compare.Identities(was, becomes)
	for i := range changes {
		changes[i].Text = d.hideDecrypted(changes[i].Text)
	}
	return changes, nil
}
