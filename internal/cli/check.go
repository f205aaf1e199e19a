package cli

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/compare"
	"landfall/internal/finding"
	"landfall/internal/render"
	"landfall/internal/secret"
)

const pathHelp = `PATH is a kustomization, a chart, a manifest file, - for standard input, or a
tree to search for all of these. The default is the current folder. It is judged
as Flux or Argo CD would deploy it from its repository, with all that it deploys.`

func (a *app) checkCommand() *cobra.Command {
	var since, shard string
	var noBaseline bool
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Say what will not be deployed, be refused, not start or crash, and what to change",
		Long: `Say what will not be deployed, be refused, not start or crash, why, and what to
change. It needs no cluster and no key, and it runs nothing.

` + pathHelp + `

Exit status: 0 no errors in what was examined, 1 errors found, 2 wrong usage or
unreadable input, 3 no errors, but an image, a chart, a remote base or a task
could not be read.`,
		Example: `  landfall check .
  landfall check --cluster openshift-4.20 overlays/prod
  landfall check --cluster live -n shop charts/shop --values prod.yaml
  landfall check --since origin/main --format github
  helm template shop charts/shop | landfall check -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := console.OrCurrentFolder(args)
			options, err := flags.options(a, paths)
			if err != nil {
				return err
			}
			options.Shard, err = parseShard(shard)
			if err != nil {
				return err
			}
			baseline := &compare.Baseline{}
			if !noBaseline && isOnDisk(paths) {
				baseline, err = compare.FindBaseline(paths[0])
			}
			if err != nil {
				return err
			}
			var result *check.Result
			if cmd.Flags().Changed("since") {
				result, err = compare.Since(cmd.Context(), check.New(options), paths, since, a.Cache().Folder())
			} else {
				result, err = check.New(options).Paths(cmd.Context(), paths)
			}
			if err != nil {
				return err
			}
			result = baseline.Apply(result, paths, a.Redactor.Redact)
			flags.advice = nextStep(result, paths)
			return flags.finish(a, result)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "report only the findings that are new since this git `ref`, and the identities that changed")
	cmd.Flags().StringVar(&shard, "shard", "", "check one of N even parts of the roots, as `I/N`, counting from 1")
	cmd.Flags().BoolVar(&noBaseline, "no-baseline", false, "also report the findings that "+compare.BaselineName+" has")
	flags.register(cmd, string(secret.Mask))
	return cmd
}

// nextStep names the command that takes a result further, if one does.
func nextStep(result *check.Result, paths []string) string {
	var mayBeCured, runMayFail bool
	for _, found := range result.Findings {
		manual, _ := finding.Lookup(found.Rule)
		mayBeCured = mayBeCured || (found.Pod != nil || len(found.Edits) > 0) && found.Severity == finding.Error
		runMayFail = runMayFail || manual.Stage == finding.StageRun && found.Severity == finding.Warning
	}
	switch {
	case mayBeCured && !slices.Contains(paths, render.StdinPath):
		return "`landfall fix` writes the smallest cure that it finds; --diff only shows it."
	case runMayFail && runtime.GOOS == "linux":
		return "`landfall try` runs the containers, to see whether they do fail."
	}
	return ""
}

func parseShard(text string) (check.Shard, error) {
	if text == "" {
		return check.Shard{}, nil
	}
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return check.Shard{}, fmt.Errorf("--shard takes I/N with I from 1 to N, such as 2/4, not %q", text)
	}
	return check.Shard{Index: index, Count: count}, nil
}
