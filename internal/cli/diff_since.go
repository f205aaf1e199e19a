package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/compare"
	"landfall/internal/report"
	"landfall/internal/secret"
)

// Of diff's flags, these are for a live cluster alone, and these for --since alone.
var (
	liveDiffFlags  = []string{"prune", "applyset", "prune-also", "force-conflicts", "hooks", "skip-check", "in-cluster", "internal-ip", "dns-endpoint"}
	sinceDiffFlags = []string{"format", "cluster", "allow-unchecked"}
)

// registerSince adds the flags that diff has for --since, and apply has not.
func (f *checkFlags) registerSince(cmd *cobra.Command, since *string) {
	f.formats = []string{string(report.Text), string(report.JSON), string(report.Markdown)}
	flags := cmd.Flags()
	flags.StringVar(since, "since", "", "compare with this git `ref`, and not with a cluster")
	flags.StringVar(&f.format, "format", f.formats[0], "with --since, the `format` of the output: text, json, markdown")
	flags.StringArrayVar(&f.shared.Cluster, "cluster", nil, "with --since, a `profile` or a file of cluster objects, as for check (repeatable)")
	flags.BoolVar(&f.shared.AllowUnchecked, "allow-unchecked", false, "with --since, exit 0 or 1 in place of 3 when a root could not be compared")
	flags.Lookup("secrets").Usage = "what to do with encrypted inputs: decrypt or keep; with --since also mask, which is then the default"
	console.Complete(cmd, "format", func() []string { return f.formats })
}

// refuseFlags returns an error for the first of some flags that was given.
func refuseFlags(cmd *cobra.Command, names []string, why string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s %s", names[i], why)
	}
	return nil
}

func (a *app) diffSince(cmd *cobra.Command, flags *checkFlags, paths []string, ref string) error {
	if err := refuseFlags(cmd, liveDiffFlags, "is for a live cluster, and --since compares two commits"); err != nil {
		return err
	}
	flags.render.Secrets.DefaultMode = string(secret.Mask)
	if !cmd.Flags().Changed("secrets") {
		flags.render.Secrets.Mode = string(secret.Mask)
	}
	flags.shared.As, flags.shared.AsGroups = flags.kube.overrides.AuthInfo.Impersonate, flags.kube.overrides.AuthInfo.ImpersonateGroups
	options, err := flags.options(a, paths)
	if err != nil {
		return err
	}
	review, err := compare.Diff(cmd.Context(), options, paths, ref, a.Cache().Folder())
	if err != nil {
		return err
	}
	if err := report.Review(a.Stdout, review, flags.style(a)); err != nil {
		return err
	}
	switch {
	case review.IsPartial() && !flags.shared.AllowUnchecked:
		return console.ExitError{Status: console.ExitUnchecked}
	case review.Differs():
		return console.ExitError{Status: exitDifferent}
	}
	return nil
}
