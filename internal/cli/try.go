package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"landfall/internal/check"
	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/report"
	"landfall/internal/report/page"
	"landfall/internal/secret"
	"landfall/internal/trial"
	"landfall/internal/trial/sandbox"
)

// trialFlags say how containers are run, for try and for fix --try.
type trialFlags struct {
	trial.Options
	memory, disk string
}

func (f *trialFlags) register(flags *pflag.FlagSet) {
	size := func(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
	flags.DurationVar(&f.Timeout, "timeout", trial.DefaultTimeout, "how long a container may take to end or to become ready")
	flags.StringVar(&f.memory, "max-memory", size(trial.DefaultMemory), "the `size` of memory that a pod may use")
	flags.StringVar(&f.disk, "max-disk", size(trial.DefaultDisk), "the `size` that a pod may write; it is held in memory")
	flags.IntVar(&f.Sandbox.Limits.Processes, "max-processes", trial.DefaultProcesses, "how many processes and threads a pod may have")
	flags.StringVar(&f.Sandbox.Runtime, "oci-runtime", "", "the `program` that runs containers (default: runc, else crun)")
}

// options returns the options for running what checkFlags checked.
func (f *trialFlags) options(a *app, cmd *cobra.Command) (trial.Options, error) {
	options := f.Options
	limits := &options.Sandbox.Limits
	var memoryErr, diskErr error
	limits.Memory, memoryErr = parseSize("max-memory", f.memory)
	limits.Disk, diskErr = parseSize("max-disk", f.disk)
	if options.Timeout <= 0 || limits.Processes <= 0 {
		return options, errors.New("--timeout and --max-processes must be above zero")
	}
	options.Sandbox.ImageDir = a.Cache().Place("unpacked")
	options.RevealSecrets = cmd.Flag("secrets").Value.String() == string(secret.Decrypt)
	if console.TerminalWidth(a.Terminal) > 0 {
		options.Starting = func(title string) { fmt.Fprintln(a.Stderr, "running", page.Inert(title)) }
	}
	return options, errors.Join(memoryErr, diskErr)
}

func parseSize(flag, text string) (int64, error) {
	size, err := resource.ParseQuantity(text)
	if err != nil || size.Value() < 1<<20 {
		return 0, fmt.Errorf("--%s takes a size of at least 1Mi, such as 512Mi, not %q", flag, text)
	}
	return size.Value(), nil
}

// superviseCommand is what try starts as the first process of each sandbox.
func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: sandbox.Command, Hidden: true,
		RunE: func(*cobra.Command, []string) error { return sandbox.Supervise(os.Stdin, os.Stdout) },
	}
}

func (a *app) tryCommand() *cobra.Command {
	var (
		flags   = checkFlags{advice: "`landfall fix --try` makes the change where it can."}
		running trialFlags
		prune   bool
	)
	cmd := &cobra.Command{
		Use:   "try [PATH...]",
		Short: "Run the containers here, as the cluster would",
		Long: `Run each admitted pod on this machine, with the users, capabilities and mounts
that the cluster would give it, and name the denied call if it fails. It needs
Linux and runc or crun, but no cluster, no daemon and no root.

Containers run in a user namespace, with only loopback for a network and nothing
of this machine mounted. Secrets are placeholders unless --secrets decrypt.

` + pathHelp + `

Exit status: 0 everything works, 1 errors found, 2 wrong usage, unreadable input
or no way to run containers, 3 no errors, but a container was inconclusive or
could not be run, or there was none to run.`,
		Example: `  landfall try overlays/prod
  landfall try --cluster openshift-4.20 pipeline/
  landfall try --minimize ldap.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := running.options(a, cmd)
			if err != nil {
				return err
			}
			if prune {
				return explainUnavailable(trial.Prune(cmd.Context(), options))
			}
			return a.try(cmd.Context(), &flags, options, console.OrCurrentFolder(args))
		},
	}
	cmd.Flags().BoolVar(&running.Minimize, "minimize", false, "also find the fewest capabilities and writable folders that each container works with")
	cmd.Flags().BoolVar(&prune, "prune", false, "run nothing, and remove the images that earlier runs unpacked")
	running.register(cmd.Flags())
	flags.register(cmd, string(secret.Mask))
	return cmd
}

func (a *app) try(ctx context.Context, flags *checkFlags, running trial.Options, paths []string) error {
	options, err := flags.options(a, paths)
	if err != nil {
		return err
	}
	options.StopAfter = check.Processes
	result, err := check.New(options).Paths(ctx, paths)
	if err != nil {
		return err
	}
	outcomes, result, err := trial.Run(ctx, result, running)
	if err != nil {
		return explainUnavailable(err)
	}
	if err := report.Trials(a.Stdout, outcomes, result, flags.style(a)); err != nil {
		return err
	}
	if result.Failed() || slices.ContainsFunc(outcomes, func(o trial.Outcome) bool { return o.Verdict != trial.NotRun }) {
		return flags.status(result)
	}
	fmt.Fprintln(a.Stderr, "No container was run, so nothing was proved.")
	return console.ExitError{Status: console.ExitUnchecked}
}

// prover returns a function that runs a result's pods, and returns the result with what it saw.
func prover(options trial.Options) func(context.Context, *check.Result) (*check.Result, error) {
	return func(ctx context.Context, result *check.Result) (*check.Result, error) {
		_, proved, err := trial.Run(ctx, result, options)
		return proved, explainUnavailable(err)
	}
}

func explainUnavailable(err error) error {
	if missing, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return &manifest.Error{Message: missing.Error(), Hint: missing.Remedy, Err: err}
	}
	return err
}
