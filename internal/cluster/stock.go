package cluster

import (
	"maps"
	"slices"

	"landfall/internal/manifest"
)

// fields is a stock object, or a part of one, in the making.
type fields map[string]any

func (f fields) with(changes fields) fields {
	result := maps.Clone(f)
	maps.Copy(result, changes)
	return result
}

// node builds a tree without positions.
func (f fields) node() *manifest.Node {
	node, err := manifest.FromValue(f, manifest.Position{})
	if err != nil {
		panic(err) // strings, numbers, lists and maps always encode
	}
	return node
}

func stockObject(apiVersion, kind, name string, body fields) manifest.Object {
	head := fields{"apiVersion": apiVersion, "kind": kind}
	return manifest.Object{Node: head.with(body).node().With(manifest.NewString(name, manifest.Position{}), "metadata", "name")}
}

type stockKey struct {
	profile Profile
	tekton  bool
}

// stock returns what a new cluster of the profile holds.
func (g *Given) stock(profile Profile, tekton bool) *layer {
	k := stockKey{profile, tekton}
	if cached, ok := g.stocks.Load(k); ok {
		return cached.(*layer)
	}
	l := newLayer(Stock)
	if !g.complete() {
		l.add(stockRBAC(), "")
		switch profile.Platform {
		case OpenShift:
			l.add(stockOpenShift(profile.OpenShift, tekton), "")
		case GKE, Autopilot:
			l.add(stockGKEStorage(), "")
		case Kubernetes:
		}
	}
	g.stocks.Store(k, l)
	return l
}

func group(name string) fields { return fields{"kind": "Group", "name": name} }

func stockBinding(kind, name, clusterRole string, subjects ...fields) manifest.Object {
	return stockObject(rbacGroup+"/v1", kind, name, fields{
		"roleRef": fields{"kind": clusterRoleKind, "name": clusterRole}, "subjects": subjects,
	})
}

func sccRole(name, scc string) manifest.Object {
	return stockObject(rbacGroup+"/v1", clusterRoleKind, name, fields{"rules": sccRules(scc)})
}

func sccRules(scc string) []fields {
	return []fields{{
		"apiGroups": []string{"security.openshift.io"}, "resources": []string{"securitycontextconstraints"},
		"resourceNames": []string{scc}, "verbs": []string{"use"},
	}}
}

func stockGKEStorage() []manifest.Object {
	const disks, storage = "pd.csi.storage.gke.io", "storage.k8s.io/v1"
	class := func(diskType string) fields {
		return fields{"provisioner": disks, "parameters": fields{"type": diskType}}
	}
	isDefault := fields{"metadata": fields{"annotations": fields{"storageclass.kubernetes.io/is-default-class": "true"}}}
	return []manifest.Object{
		stockObject(storage, "StorageClass", "standard-rwo", class("pd-balanced").with(isDefault)),
		stockObject(storage, "StorageClass", "premium-rwo", class("pd-ssd")),
		stockObject(storage, "StorageClass", "standard", class("pd-standard")),
		stockObject(storage, "CSIDriver", disks, fields{"spec": fields{"fsGroupPolicy": "ReadWriteOnceWithFSType"}}),
	}
}

func stockOpenShift(release int, tekton bool) []manifest.Object {
	const rolePrefix = "system:openshift:scc:"
	objects := []manifest.Object{stockBinding(clusterBindingKind, "cluster-admins", "cluster-admin",
		group("system:cluster-admins"), fields{"kind": "User", "name": "system:admin"})}
	sccs := stockSCCs(release)
	for _, name := range slices.Sorted(maps.Keys(sccs)) {
		objects = append(objects, stockObject("security.openshift.io/v1", SCC, name, sccs[name]), sccRole(rolePrefix+name, name))
		if name == "restricted-v2" || name == "restricted-v3" {
			objects = append(objects, stockBinding(clusterBindingKind, rolePrefix+name, rolePrefix+name, group(authenticatedGroup)))
		}
	}
	if tekton {
		objects = append(objects, stockObject("security.openshift.io/v1", SCC, pipelinesSCCName, pipelinesSCC(release)))
	}
	return objects
}
