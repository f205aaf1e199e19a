package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/atomicfile"
	"landfall/internal/cluster"
)

func (a *app) snapshotCommand() *cobra.Command {
	var kube kubeFlags
	var output string
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a live cluster's policies for offline use",
		Long: `Save what prediction needs of the current cluster: its version, runtime and served kinds, CRDs, RBAC, namespaces,
service accounts, limits, quotas, classes, admission policies (Kyverno's and Gatekeeper's too), the scopes of its
webhooks, and Tekton's settings.
No Secret is read. What you may not list is recorded as unknown. Give the file to --cluster.`,
		Example: `  landfall snapshot --context prod -o prod.snapshot.yaml
  landfall check --cluster prod.snapshot.yaml overlays/prod`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.snapshot(cmd.Context(), &kube, output) },
	}
	kube.register(cmd.Flags())
	kube.registerImpersonation(cmd.Flags())
	cmd.Flags().Lookup("namespace").Usage = "the namespace to read, for a user who may not read them all"
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file` (default: standard output)")
	return cmd
}

func (a *app) snapshot(ctx context.Context, kube *kubeFlags, output string) error {
	connection, err := kube.connect()
	if err != nil {
		return err
	}
	snapshot, err := cluster.TakeSnapshot(ctx, connection)
	if err != nil {
		return err
	}
	if len(snapshot.Unknown) > 0 {
		fmt.Fprintf(a.Stderr, "note: recorded as unknown, since you may not list them all: %s\n", strings.Join(snapshot.Unknown, ", "))
	}
	if output == "" {
		_, err = a.Stdout.Write(snapshot.Text)
		return err
	}
	if err := atomicfile.Write(output, snapshot.Text); err != nil {
		return err
	}
	fmt.Fprintf(a.Stderr, "saved %d objects to %s\n", snapshot.Objects, output)
	return nil
}
