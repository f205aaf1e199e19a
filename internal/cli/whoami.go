package cli

import (
	"github.com/spf13/cobra"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/report"
	"landfall/internal/secret"
)

func (a *app) whoamiCommand() *cobra.Command {
	var why bool
	flags := checkFlags{onlyFormats: []report.Format{report.Text, report.JSON, report.Markdown}}
	cmd := &cobra.Command{
		Use:   "whoami [PATH...]",
		Short: "Say who every container and Tekton step will be",
		Long: `Say who every container and Tekton step will be: the policy that admits its pod,
and its user, groups and capabilities.

` + pathHelp + `

Exit status: 0 all is known, 2 wrong usage or unreadable input, 3 an image, a
root or a task could not be read.`,
		Example: `  landfall whoami overlays/prod
  landfall whoami --why --cluster openshift-4.20 pipeline/
  landfall whoami --format json . | jq '.pods[].containers[] | select(.uid == 0)'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := console.OrCurrentFolder(args)
			options, err := flags.options(a, paths)
			if err != nil {
				return err
			}
			options.StopAfter = check.Processes
			result, err := check.New(options).Paths(cmd.Context(), paths)
			if err != nil {
				return err
			}
			result = result.WithPodlessUnchecked()
			if err := report.Whoami(a.Stdout, result, why, flags.style(a)); err != nil {
				return err
			}
			return flags.uncheckedStatus(result)
		},
	}
	cmd.Flags().BoolVar(&why, "why", false, "show the chain behind each value, with its positions")
	flags.register(cmd, string(secret.Mask))
	return cmd
}
