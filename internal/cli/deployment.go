package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"

	"landfall/internal/check"
	"landfall/internal/cli/build"
	"landfall/internal/cluster"
	"landfall/internal/cluster/kube"
	"landfall/internal/deploy"
	"landfall/internal/manifest"
	"landfall/internal/report"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// deployment is one run of apply or diff.
type deployment struct {
	*app
	clusterName string
	plan        *deploy.Plan
	check       check.Options
	skipCheck   bool
	style       report.Style // for standard output
}

// prepare chooses the cluster and renders.
func (f *deployFlags) prepare(ctx context.Context, a *app, paths []string) (*deployment, error) {
	var err error
	if f.check.kube.namespace == "" {
		f.check.kube.namespace, err = namespaceInSettings(paths)
		if err != nil {
			return nil, err
		}
	}
	f.options.ApplySetNamespace = f.check.kube.namespace
	connection, name, err := f.connect(ctx, a)
	if err != nil {
		return nil, err
	}
	client, err := kube.New(connection.Config)
	if err != nil {
		return nil, err
	}
	f.check.kube.namespace, f.options.Namespace = connection.Namespace, connection.Namespace
	options, err := f.check.options(a, paths)
	if err != nil {
		return nil, err
	}
	options.Plan.Flags.Cluster, options.DryRun = []string{cluster.Live}, true
	options.Plan.Flags.As, options.Plan.Flags.AsGroups = connection.Config.Impersonate.UserName, connection.Config.Impersonate.Groups
	options.Plan.Connect = func() (*cluster.Connection, error) { return connection, nil }
	input, notices, err := deploy.Render(ctx, client, options.Plan.Render, paths)
	if err != nil {
		return nil, err
	}
	a.PrintNotices(notices)
	return &deployment{a, name, deploy.NewPlan(client, input, f.options), options, f.skipCheck, f.check.style(a)}, nil
}

// namespaceInSettings returns the namespace that the settings give to all of the paths, or "".
func namespaceInSettings(paths []string) (first string, err error) {
	for i, path := range paths {
		root := source.Resolved(path)
		file, err := settings.Find(root)
		if err != nil {
			return "", err
		}
		if namespace := file.For(root).Namespace; i == 0 {
			first = namespace
		} else if namespace != first {
			return "", &manifest.Error{
				Message: fmt.Sprintf("%s does not give %s and %s the same namespace", settings.Name, paths[0], path),
				Hint:    "deploy them one by one, or choose a namespace for both with -n",
			}
		}
	}
	return first, nil
}

// connect returns the cluster that the user chose, and a name for it.
func (f *deployFlags) connect(ctx context.Context, a *app) (connection *cluster.Connection, name string, err error) {
	flags := &f.check.kube
	if os.Getenv(build.ClusterVariable) != "" && flags.kubeconfig == "" && flags.overrides.CurrentContext == "" && !f.inCluster {
		return a.connectGKE(ctx, flags, f.internalIP, f.dnsEndpoint)
	}
	connection, err = flags.connect()
	if err != nil {
		return nil, "", err
	}
	// Without a context, client-go takes the pod's own cluster, which may well be a CI runner's.
	own, err := rest.InClusterConfig()
	switch isOwn := err == nil && own.Host == connection.Config.Host && own.BearerTokenFile == connection.Config.BearerTokenFile; {
	case isOwn && !f.inCluster:
		return nil, "", &manifest.Error{Message: errNoContext.Error(), Hint: "give --kubeconfig or --context, or --in-cluster for the cluster that this pod runs in"}
	case f.inCluster && !isOwn:
		return nil, "", errors.New("--in-cluster is for a pod that has a service account token and no kubeconfig")
	}
	return connection, connection.Config.Host, nil
}

func (d *deployment) messageStyle() report.Style {
	style := d.stderrStyle()
	style.Verbose = d.style.Verbose
	return style
}

func (d *deployment) printFailure(err error) {
	_ = report.DeployFailure(d.Stderr, d.plan.Changes(), err, d.messageStyle()) // nowhere is left to report a failure
}

func (d *deployment) printWarnings() {
	for _, warning := range d.plan.Warnings() {
		d.PrintNotices([]manifest.Note{{Text: "the cluster warns: " + warning}})
	}
}
