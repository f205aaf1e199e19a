package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// serverFacts say what kind of cluster a server belongs to.
type serverFacts struct {
	platform Platform
	minor    int
	runtime  Runtime
	groups   []string
	versions []schema.GroupVersion
	// resources has the kinds of each version, and none for one that did not answer.
	resources      [][]kube.Resource
	nodesForbidden bool
}

// isClusterWide reports whether a kind has no namespace.
func (f serverFacts) isClusterWide(r resource) bool {
	return clusterScoped(r.kind) || slices.ContainsFunc(slices.Concat(f.resources...), func(served kube.Resource) bool {
		return served.GroupVersionKind == r.in("").GroupVersionKind && !served.Namespaced
	})
}

// serves goes by discovery, as a request for an absent kind may be forbidden rather than not found.
func (f serverFacts) serves(r resource) bool {
	if r.kind == PSP && f.minor > lastWithPSP {
		return false
	}
	return r.needs == "" || slices.Contains(f.groups, r.needs)
}

func (a api) identify(ctx context.Context) (serverFacts, error) {
	release, minor, err := a.version(ctx)
	if err != nil {
		return serverFacts{}, a.failed("the version", err)
	}
	facts := serverFacts{platform: Kubernetes, minor: minor}
	versions, err := a.GroupVersions(ctx)
	if err != nil {
		return facts, a.failed("the API groups", err)
	}
	for _, version := range versions {
		facts.groups = append(facts.groups, version.Group)
	}
	facts.versions = versions
	facts.resources, err = a.discover(ctx, versions)
	if err != nil {
		return facts, err
	}
	// Nodes are large, and the first few tell the runtime.
	page, _, err := a.Page(ctx, resource{apiVersion: "v1", kind: "Node", plural: "nodes"}.in(""), 20)
	facts.nodesForbidden = apierrors.IsForbidden(err)
	if err != nil && !facts.nodesForbidden {
		return facts, a.failed("nodes", err)
	}
	switch {
	case slices.Contains(facts.groups, "security.openshift.io"):
		facts.platform = OpenShift
	case strings.Contains(release, "-gke.") && len(page) > 0 && strings.HasPrefix(page[0].GetName(), "gk3-"):
		facts.platform = Autopilot
	case strings.Contains(release, "-gke."):
		facts.platform = GKE
	}
	nodes, err := trees(page...)
	facts.runtime = runtimeOf(nodes)
	return facts, err
}

// discover goes on without an add-on's version that fails, as that of a metrics server often does.
func (a api) discover(ctx context.Context, versions []schema.GroupVersion) ([][]kube.Resource, error) {
	resources := make([][]kube.Resource, len(versions))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(16)
	for i, version := range versions {
		readers.Go(func() (err error) {
			resources[i], err = a.Resources(ctx, version)
			if err != nil && !apierrors.IsForbidden(err) && (IsBuiltInGroup(version.Group) || ctx.Err() != nil) {
				return a.failed("the kinds of "+version.String(), err)
			}
			return nil
		})
	}
	return resources, readers.Wait()
}

func (a api) version(ctx context.Context) (release string, minor int, err error) {
	var version struct{ GitVersion, Minor string }
	body, err := a.GetJSON(ctx, "/version")
	if err == nil {
		err = json.Unmarshal(body, &version)
	}
	if err != nil {
		return "", 0, err
	}
	// A build from source has no release in its gitVersion.
	for _, text := range []string{version.GitVersion, "1." + version.Minor} {
		minor, _ = minorVersion(text)
		if minor > 0 {
			return version.GitVersion, minor, nil
		}
	}
	return "", 0, fmt.Errorf("%q is no release of Kubernetes", version.GitVersion)
}

// runtimeOf returns the runtime of most nodes, or "" if landfall knows none of them.
func runtimeOf(nodes []*manifest.Node) Runtime {
	var most Runtime
	counts := map[Runtime]int{}
	for _, node := range nodes {
		name, version, _ := strings.Cut(node.Get("status", "nodeInfo", "containerRuntimeVersion").String(), "://")
		runtime := Containerd2
		switch {
		case name == "cri-o":
			runtime = CRIO
		case name != "containerd":
			continue
		case strings.HasPrefix(strings.TrimPrefix(version, "v"), "1."):
			runtime = Containerd1
		}
		counts[runtime]++
		if counts[runtime] > counts[most] {
			most = runtime
		}
	}
	return most
}
