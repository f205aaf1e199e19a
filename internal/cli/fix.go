package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/fix"
	"landfall/internal/render"
	"landfall/internal/report"
	"landfall/internal/secret"
)

type fixFlags struct {
	checkFlags
	fix.Options
	running   trialFlags
	diff, try bool
}

func (a *app) fixCommand() *cobra.Command {
	var flags fixFlags
	cmd := &cobra.Command{
		Use:   "fix [PATH...]",
		Short: "Write the smallest change that clears the findings",
		Long: `Write the smallest change that clears the findings, and list what remains.

Each candidate is checked again, for every pod that it touches. Edits go into
the file that set the field, or else into the chart's values or a patch in the
overlay. Comments, order and line ends are kept.

PATH is as for check, but cannot be standard input. Exit status: that of check,
on the files as they are afterwards.`,
		Example: `  landfall fix --diff overlays/prod
  landfall fix --edit-policy --try .
  landfall fix charts/shop --values prod.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.fix(cmd, &flags, console.OrCurrentFolder(args))
		},
	}
	cmd.Flags().BoolVar(&flags.diff, "diff", false, "print the edits as a patch, and write nothing")
	cmd.Flags().BoolVar(&flags.EditPolicy, "edit-policy", false, "also edit policies, Pod Security labels and RBAC")
	cmd.Flags().BoolVar(&flags.AllowRoot, "allow-root", false, "let a container become root where nothing else works")
	cmd.Flags().BoolVar(&flags.try, "try", false, "prove each cure by running it, and cure what only running shows")
	flags.running.register(cmd.Flags())
	flags.register(cmd, string(secret.Mask))
	return cmd
}

func (a *app) fix(cmd *cobra.Command, flags *fixFlags, paths []string) error {
	if slices.Contains(paths, render.StdinPath) {
		return errors.New("fix edits files, so it cannot read standard input; save the manifests and name the file")
	}
	if flags.diff && flags.format != string(report.Text) {
		return fmt.Errorf("--diff prints a patch, so it cannot go with --format %s", flags.format)
	}
	options, err := flags.options(a, paths)
	if err != nil {
		return err
	}
	flags.Values = options.Plan.Render.Chart.ValuesFiles
	if flags.try {
		running, err := flags.running.options(a, cmd)
		if err != nil {
			return err
		}
		flags.Prove = prover(running)
	}
	plan, err := fix.Make(cmd.Context(), check.New(options), paths, flags.Options)
	if err != nil {
		return err
	}
	if !flags.diff {
		if err := plan.Write(); err != nil {
			return err
		}
		if err := report.Remedies(a.Stderr, plan, true, a.stderrStyle()); err != nil {
			return err
		}
		return flags.finish(a, plan.After)
	}
	if err := errors.Join(report.Patch(a.Stdout, plan, flags.style(a)), report.Remedies(a.Stderr, plan, false, a.stderrStyle())); err != nil {
		return err
	}
	if plan.After.Failed() {
		fmt.Fprintln(a.Stderr, "Some errors would remain; `landfall check` shows them.")
	}
	if plan.Before.Failed() || plan.After.Failed() {
		return console.ExitError{Status: console.ExitFailed}
	}
	return flags.uncheckedStatus(plan.Before)
}
