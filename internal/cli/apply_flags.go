package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"landfall/internal/cli/console"
	"landfall/internal/deploy"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// deployFlags are the flags that apply and diff share.
type deployFlags struct {
	check                                         checkFlags
	options                                       deploy.Options
	hooks                                         string
	guards                                        []string
	skipCheck, inCluster, internalIP, dnsEndpoint bool
}

func hookPolicies() []string { return []string{string(deploy.ApplyHooks), string(deploy.SkipHooks)} }

func guardNames() []string {
	return []string{string(deploy.Namespaces), string(deploy.Claims), string(deploy.CRDs), string(deploy.WholeSet)}
}

func (f *deployFlags) register(cmd *cobra.Command, skipCheckHelp string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.options.Prune, "prune", false, "delete the members of --applyset that are no longer rendered")
	flags.StringVar(&f.options.ApplySet, "applyset", "", "the `name` of the Secret that records what this root owns")
	flags.StringSliceVar(&f.guards, "prune-also", nil, "guarded `kinds` that --prune may delete: namespaces, claims, crds; or set, for every member at once")
	flags.BoolVar(&f.options.ForceConflicts, "force-conflicts", false, "take fields from other managers, and objects from other ApplySets")
	flags.StringVar(&f.hooks, "hooks", "", "`what` to do with the hooks of Helm and Argo CD: apply (the default) or skip")
	flags.BoolVar(&f.skipCheck, "skip-check", false, skipCheckHelp)
	flags.BoolVar(&f.inCluster, "in-cluster", false, "use the cluster that this pod runs in")
	flags.BoolVar(&f.internalIP, "internal-ip", false, "reach a GKE cluster by its private address")
	flags.BoolVar(&f.dnsEndpoint, "dns-endpoint", false, "reach a GKE cluster by its DNS name")
	console.Complete(cmd, "hooks", hookPolicies)
	console.Complete(cmd, "prune-also", guardNames)

	// Here the cluster is the live one, the output is text, and --as is kubectl's.
	var checking cobra.Command
	f.check.register(&checking, string(secret.Decrypt))
	checking.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"cluster", "format", "allow-unchecked", "as", "as-group"}, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	f.check.render.Deploying(flags)
	f.check.kube.registerImpersonation(flags)
	flags.Lookup("offline").Usage = "use no network but the cluster"
	flags.Lookup("verbose").Usage = "list unchanged objects too, and every finding and failure"
	flags.Lookup("secrets").Usage = "what to do with encrypted inputs: decrypt or keep"
}

func (f *deployFlags) validate() error {
	switch {
	case f.options.Prune && f.options.ApplySet == "":
		return &manifest.Error{
			Message: "--prune needs --applyset NAME, which records what this root owns",
			Hint:    "choose a name that no other root uses, and give it at every apply",
		}
	case f.options.ApplySet != "" && len(validation.IsDNS1123Subdomain(f.options.ApplySet)) > 0:
		return errors.New("--applyset takes the name of a Secret: lower-case letters, digits, hyphens and dots")
	case f.internalIP && f.dnsEndpoint:
		return errors.New("--internal-ip and --dns-endpoint name different endpoints: give one")
	case len(f.guards) > 0 && !f.options.Prune:
		return errors.New("--prune-also needs --prune")
	case f.check.render.Secrets.Mode == string(secret.Mask):
		return errors.New("--secrets mask would put placeholders where the cluster has the real values")
	}
	for _, guard := range f.guards {
		if err := console.OneOf("prune-also", guard, guardNames()); err != nil {
			return err
		}
		f.options.PruneAlso = append(f.options.PruneAlso, deploy.Guard(guard))
	}
	f.options.Hooks = deploy.HookPolicy(f.hooks)
	if f.hooks != "" {
		return console.OneOf("hooks", f.hooks, hookPolicies())
	}
	return nil
}
