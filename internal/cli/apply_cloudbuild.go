package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"golang.org/x/oauth2/google"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/cli/build"
	"landfall/internal/cluster"
	"landfall/internal/deploy/gke"
	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

// connectGKE reaches the cluster that the builder's variables name.
func (a *app) connectGKE(ctx context.Context, flags *kubeFlags, internalIP, dnsEndpoint bool) (connection *cluster.Connection, name string, err error) {
	timeout, err := clientcmd.ParseTimeout(cmp.Or(flags.overrides.Timeout, "0"))
	if err != nil {
		return nil, "", err
	}
	target, err := gkeCluster(os.Getenv, func() string {
		credentials, err := google.FindDefaultCredentials(ctx)
		if err != nil {
			return ""
		}
		return credentials.ProjectID
	})
	if err != nil {
		return nil, "", err
	}
	target.InternalIP, target.DNSEndpoint = internalIP, dnsEndpoint
	tokens, err := kms.GoogleTokens(ctx, os.Getenv, gke.Scopes()...)
	if err != nil {
		return nil, "", err
	}
	config, status, err := target.Connect(ctx, tokens)
	if err != nil {
		return nil, "", err
	}
	if status != "RUNNING" {
		a.PrintNotices([]manifest.Note{{Text: fmt.Sprintf("cluster %s is %s, and may not answer", target.Name, status)}})
	}
	user := flags.overrides.AuthInfo
	config.Impersonate = rest.ImpersonationConfig{UserName: user.Impersonate, Groups: user.ImpersonateGroups}
	config.UserAgent, config.Timeout = userAgent, timeout
	return &cluster.Connection{Config: config, Namespace: cmp.Or(flags.namespace, "default")}, target.Context(), nil
}

// gkeCluster reads the builder's variables. ownProject gives the project of the credentials.
func gkeCluster(getenv func(string) string, ownProject func() string) (gke.Cluster, error) {
	target := gke.Cluster{
		Name:     getenv(build.ClusterVariable),
		Location: cmp.Or(getenv("CLOUDSDK_COMPUTE_REGION"), getenv("CLOUDSDK_COMPUTE_ZONE")),
		Project:  getenv("CLOUDSDK_CORE_PROJECT"),
		API:      getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"),
	}
	refuse := func(hint, format string, args ...any) (gke.Cluster, error) {
		return gke.Cluster{}, &manifest.Error{Message: fmt.Sprintf(format, args...), Hint: hint}
	}
	if target.Location == "" {
		return refuse("set CLOUDSDK_COMPUTE_REGION or CLOUDSDK_COMPUTE_ZONE", "%s is set, but not the cluster's location", build.ClusterVariable)
	}
	if target.Project == "" {
		target.Project = ownProject()
	}
	// Older images of the builder obey GCLOUD_PROJECT, and newer ones ignore it.
	legacy := getenv("GCLOUD_PROJECT")
	target.Project = cmp.Or(target.Project, legacy)
	switch {
	case target.Project == "":
		return refuse("set CLOUDSDK_CORE_PROJECT", "%s is set, but not the cluster's project", build.ClusterVariable)
	case legacy != "" && legacy != target.Project:
		return refuse("set CLOUDSDK_CORE_PROJECT to the cluster's project, and remove GCLOUD_PROJECT",
			"the project is %s, but GCLOUD_PROJECT names %s", target.Project, legacy)
	}
	return target, nil
}
