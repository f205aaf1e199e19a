package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/report"
	"landfall/internal/report/page"
)

func (a *app) applyCommand() *cobra.Command {
	var (
		flags  deployFlags
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "apply [PATH...]",
		Short: "Check the objects against a live cluster, deploy them and wait for health",
		Long: `Render, check against the cluster's own policies, dry-run, apply server-side in
dependency order, and wait for health. An error in the check or the dry run stops
it before anything is changed.

With CLOUDSDK_CONTAINER_CLUSTER set, as in Cloud Build, it finds that GKE cluster
itself, with no kubeconfig.

Exit status: 0 deployed, 1 not deployed or not healthy, 2 wrong usage.`,
		Example: `  landfall apply overlays/prod
  landfall apply overlays/prod --prune --applyset shop   # and delete what has left it
  landfall apply chart/ --values prod.yaml -n shop --context prod`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.validate(); err != nil {
				return err
			}
			if flags.options.Prune && !flags.options.Wait {
				return errors.New("--prune deletes only after a healthy rollout, so it cannot go with --wait=false")
			}
			if flags.options.Timeout <= 0 {
				return errors.New("--timeout must be above zero; --wait=false does not wait")
			}
			signal.Ignore(syscall.SIGPIPE) // a reader that goes away must not stop a rollout half-way
			rollout := &report.Rollout{Out: a.Stdout, Progress: a.Stderr, Redraw: console.TerminalWidth(a.Stderr) > 0}
			flags.options.Observer = rollout
			run, err := flags.prepare(cmd.Context(), a, console.OrCurrentFolder(args))
			if err != nil {
				return console.Failed(err)
			}
			rollout.Style = run.style
			return run.apply(cmd.Context(), dryRun)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check and dry-run, and change nothing")
	cmd.Flags().BoolVar(&flags.options.Wait, "wait", true, "wait for the objects to be healthy")
	cmd.Flags().DurationVar(&flags.options.Timeout, "timeout", 5*time.Minute, "how long to wait in all")
	cmd.Flags().BoolVar(&flags.options.ShowLogs, "show-logs", false, "show a failed pod's log even if its secrets cannot all be hidden")
	flags.register(cmd, "deploy without checking first")
	return cmd
}

func (d *deployment) apply(ctx context.Context, dryRun bool) error {
	fmt.Fprintln(d.Stderr, "Applying to", page.Inert(d.clusterName))
	err := d.rehearse(ctx)
	suffix := ""
	switch {
	case err != nil:
	case dryRun:
		suffix = " (dry run)"
		if waiting := d.plan.Unverified(); waiting > 0 {
			d.PrintNotices([]manifest.Note{{Text: fmt.Sprintf("%d of the objects cannot be dry-run until others, such as their namespace, are applied", waiting)}})
		}
		err = d.plan.FindStale(ctx)
		if err == nil {
			err = report.Actions(d.Stdout, d.plan.Changes(), suffix, d.style)
		}
	default:
		err = d.plan.Apply(ctx)
	}
	d.printWarnings()
	if err != nil {
		d.printFailure(err)
		_ = report.Stopped(d.Stderr, d.plan.Changes(), d.stderrStyle()) // nowhere is left to report a failure
		return console.ExitError{Status: console.ExitFailed}
	}
	fmt.Fprintf(d.Stdout, "%s%s\n", report.Tally(d.plan.Changes()), suffix)
	return nil
}

// rehearse does all that comes before the first write.
func (d *deployment) rehearse(ctx context.Context) error {
	if d.skipCheck {
		return d.plan.DryRun(ctx)
	}
	result, err := d.plan.CheckAndDryRun(ctx, d.check)
	d.printFindings(result)
	return err
}

func (d *deployment) printFindings(result *check.Result) {
	if result == nil || len(result.Findings)+len(result.Unchecked) == 0 {
		return
	}
	var text bytes.Buffer
	_ = report.Findings(&text, result, d.messageStyle()) // a buffer takes every write
	fmt.Fprintln(d.Stderr, d.plan.HideDecrypted(text.String()))
}
