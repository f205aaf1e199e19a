package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/compare"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/report"
	"landfall/internal/secret"
)

func (a *app) baselineCommand() *cobra.Command {
	var prune bool
	flags := checkFlags{onlyFormats: []report.Format{report.Text}}
	cmd := &cobra.Command{
		Use:   "baseline [PATH...]",
		Short: "Record today's findings, so that check reports only new ones",
		Long: `Record today's findings in ` + compare.BaselineName + `, so that check reports only new
ones. Give it the flags that you give check, and commit the file. Entries that are
no longer needed are dropped, and those of roots outside PATH are kept.

Exit status: 0 the file is up to date, 2 wrong usage or unreadable input.`,
		Example: `  landfall baseline
  landfall baseline --prune`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := console.OrCurrentFolder(args)
			if !isOnDisk(paths) {
				return errors.New("a baseline is for the files of a repository, not for a pipe")
			}
			options, err := flags.options(a, paths)
			if err != nil {
				return err
			}
			baseline, err := compare.FindBaseline(paths[0])
			if err != nil {
				return err
			}
			result, err := check.New(options).Paths(cmd.Context(), paths)
			if err != nil {
				return err
			}
			revision := baseline.Revise(result, paths, a.Redactor.Redact, prune)
			if !prune || revision.Dropped > 0 {
				if err := baseline.Save(); err != nil {
					return err
				}
			}
			return report.Baseline(a.Stdout, baseline, revision, result, flags.style(a))
		},
	}
	cmd.Flags().BoolVar(&prune, "prune", false, "only drop the entries that are no longer needed, and add none")
	flags.register(cmd, string(secret.Mask))
	return cmd
}

func isOnDisk(paths []string) bool {
	return !slices.Contains(paths, render.StdinPath) && !slices.ContainsFunc(paths, manifest.IsPipe)
}
