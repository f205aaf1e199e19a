package admit

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A namespace holds what all the pods of one namespace share.
type namespace struct {
	cluster.Namespace
	name   string
	labels map[string]string
	// providers are the candidates with the namespace's ranges filled in.
	providers func() []provider
	// ownAccounts are the names of the service accounts that the root defines.
	ownAccounts func() []string
	rights      sync.Map // user name and groups to *cluster.Rights
}

// namespacesNamed returns a namespace, followed by its rivals where the other roots disagree.
func (s *Server) namespacesNamed(name string) []*namespace {
	if cached, ok := s.namespaces.Load(name); ok {
		return cached.([]*namespace)
	}
	known := s.cluster.Namespace(name)
	var all []*namespace
	for _, definition := range known.Variants() {
		n := &namespace{Namespace: known, name: name}
		n.Object = definition
		n.labels = n.Get("metadata", "labels").With(manifest.NewString(name, manifest.Position{}), "kubernetes.io/metadata.name").StringMap()
		n.providers = sync.OnceValue(func() []provider { return s.providersIn(n.allocation(defaultStandIn())) })
		n.ownAccounts = sync.OnceValue(func() []string { return s.ownAccounts(name) })
		all = append(all, n)
	}
	s.namespaces.Store(name, all)
	return all
}

func (s *Server) ownAccounts(namespace string) []string {
	var names []string
	for _, account := range s.cluster.List(accountKind, namespace) {
		if account.From == cluster.OwnRoot {
			names = append(names, account.Name())
		}
	}
	return names
}

func (r *review) findNamespace() {
	n := r.namespace
	if n.Node != nil {
		return
	}
	if gap, unread := r.cluster.Unread("Namespace", n.name); unread {
		r.undecided(gap)
	} else if r.cluster.Complete("Namespace", n.name) && n.name != cluster.StandInProject && !r.cluster.IsPromised(n.name) {
		r.refuse(fmt.Sprintf("namespaces %q not found", n.name), finding.Finding{
			Message: "the pod will be refused: namespace " + n.name + " does not exist",
			At:      r.source.Owner.Nearest("metadata", "namespace"), Label: "in neither the cluster nor the input",
			Fix: "add the Namespace to the manifests, or name one that exists",
		})
	}
}

// sccExemption says why OpenShift lets a pod pass without an SCC, or returns "".
func (r *review) sccExemption() string {
	n := r.namespace
	level := n.labels["openshift.io/run-level"]
	switch {
	case slices.Contains([]string{"default", "kube-system", "kube-public", "openshift", "openshift-infra", "openshift-node"}, n.name):
		return "no SCC applies in namespace " + n.name
	case level == "0" || level == "1":
		return "no SCC applies in a namespace of run level " + level
	case r.isWindows() && r.cluster.OpenShift >= policy.SinceV2:
		return "no SCC applies to a Windows pod"
	}
	return ""
}

func (r *review) rightsOf(user cluster.User) *cluster.Rights {
	key := user.Name + "\n" + strings.Join(user.Groups, "\n")
	rights, ok := r.namespace.rights.Load(key)
	if !ok {
		rights, _ = r.namespace.rights.LoadOrStore(key, r.cluster.Rights(user, r.namespace.name))
	}
	return rights.(*cluster.Rights)
}
