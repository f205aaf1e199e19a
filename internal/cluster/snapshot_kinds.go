package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// A resource is a kind that a snapshot reads, and the part of it that is kept.
type resource struct {
	apiVersion, kind, plural string
	// needs is the API group without which there is nothing to read.
	needs string
	// only, if set, names the objects to read in place of a list.
	only []key
	// keep returns the fields to save, beside the kind and the metadata.
	keep func(object *manifest.Node) *manifest.Node
}

func snapshotResources() []resource {
	const rbac, storage = rbacGroup + "/v1", "storage.k8s.io/v1"
	var tektonSettings []key
	for _, namespace := range []string{pipelinesNamespace, tektonNamespace} {
		for _, name := range []string{"config-defaults", "feature-flags", "pipelines-info"} {
			tektonSettings = append(tektonSettings, key{namespace: namespace, name: name})
		}
	}
	return []resource{
		{"security.openshift.io/v1", SCC, "securitycontextconstraints", "security.openshift.io", nil, withoutEmptyFields},
		{"policy/v1beta1", PSP, "podsecuritypolicies", "policy", nil, keeping("spec")},
		{"v1", namespaceKind, "namespaces", "", nil, keeping()},
		{"v1", accountKind, "serviceaccounts", "", nil, keeping("automountServiceAccountToken")},
		{rbac, clusterRoleKind, "clusterroles", "", nil, keeping("rules", "aggregationRule")},
		{rbac, clusterBindingKind, "clusterrolebindings", "", nil, keeping("roleRef", "subjects")},
		{rbac, roleKind, "roles", "", nil, keeping("rules", "aggregationRule")},
		{rbac, bindingKind, "rolebindings", "", nil, keeping("roleRef", "subjects")},
		{storage, "StorageClass", "storageclasses", "", nil, keepStorageClass},
		{storage, "CSIDriver", "csidrivers", "", nil, keeping("spec")},
		{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "", nil, keepWebhookScopes},
		{"operator.tekton.dev/v1alpha1", "TektonConfig", "tektonconfigs", "operator.tekton.dev", nil, keepTektonConfig},
		{"v1", "ConfigMap", "configmaps", "tekton.dev", tektonSettings, keepSettings},
		{"v1", "ConfigMap", "configmaps", "kyverno.io", []key{{namespace: "kyverno", name: "kyverno"}}, keepSettings},
	}
}

func (r resource) name() string {
	group, _ := manifest.SplitAPIVersion(r.apiVersion)
	return listedName(group, r.kind)
}

func (r resource) in(namespace string) kube.Collection {
	kind := schema.FromAPIVersionAndKind(r.apiVersion, r.kind)
	return kube.Resource{GroupVersionKind: kind, Plural: r.plural, Namespaced: namespace != ""}.In(namespace)
}

// essence leaves out all that changes from day to day, and all that could hold
// a credential, such as the annotation in which kubectl keeps the last apply.
func (r resource) essence(item *manifest.Node) manifest.Object {
	metadata := keeping("name", "namespace", "labels")(item.Get("metadata"))
	for _, annotation := range item.Get("metadata", "annotations").Fields() {
		if bearsOnAdmission(annotation.Key) {
			metadata = metadata.With(annotation, "annotations", annotation.Key)
		}
	}
	return manifest.Object{Node: r.keep(item).With(metadata, "metadata").
		With(manifest.NewString(r.apiVersion, item.At), "apiVersion").With(manifest.NewString(r.kind, item.At), "kind")}
}

func filter(node *manifest.Node, keep func(child *manifest.Node) bool) *manifest.Node {
	return node.MapChildren(func(child *manifest.Node) *manifest.Node {
		if keep(child) {
			return child
		}
		return nil
	})
}

func keeping(keys ...string) func(*manifest.Node) *manifest.Node {
	return func(node *manifest.Node) *manifest.Node {
		return filter(node, func(field *manifest.Node) bool { return slices.Contains(keys, field.Key) && !field.IsEmpty() })
	}
}

func withoutEmptyFields(object *manifest.Node) *manifest.Node {
	return filter(object, func(field *manifest.Node) bool { return !field.IsEmpty() || field.Key == "volumes" })
}

// within changes one field of an object, if it has that field.
func within(object *manifest.Node, field string, change func(*manifest.Node) *manifest.Node) *manifest.Node {
	if object.Get(field).IsNull() {
		return object
	}
	return object.With(change(object.Get(field)), field)
}

// keepStorageClass keeps only the settings that bear on who may write: some
// drivers take a password as a parameter or a mount option.
func keepStorageClass(class *manifest.Node) *manifest.Node {
	harmless := func(settings *manifest.Node) *manifest.Node {
		return filter(settings, func(setting *manifest.Node) bool {
			name := setting.Key
			if settings.Is(manifest.List) {
				name, _, _ = strings.Cut(setting.Text, "=")
				if strings.Count(setting.Text, "=") > 1 {
					return false
				}
			}
			return slices.ContainsFunc([]string{"type", "uid", "gid", "gidrangestart", "gidrangeend", "mode", "perms", "permissions", "protocol", "squash", "umask"},
				func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
		})
	}
	return keeping("provisioner", "parameters", "mountOptions", "allowVolumeExpansion", "volumeBindingMode")(within(within(class, "parameters", harmless), "mountOptions", harmless))
}

func keepWebhookScopes(configuration *manifest.Node) *manifest.Node {
	return keeping("webhooks")(within(configuration, "webhooks", func(webhooks *manifest.Node) *manifest.Node {
		return webhooks.MapChildren(keeping("name", "rules", "namespaceSelector", "objectSelector", "matchConditions"))
	}))
}

func keepTektonConfig(config *manifest.Node) *manifest.Node {
	return keeping("spec")(within(config, "spec", func(spec *manifest.Node) *manifest.Node {
		spec = within(spec, "pipeline", func(settings *manifest.Node) *manifest.Node { return filter(settings, (*manifest.Node).IsScalar) })
		return keeping("targetNamespace", "params", "platforms", "pipeline")(within(spec, "platforms", func(platforms *manifest.Node) *manifest.Node {
			return within(keeping("openshift")(platforms), "openshift", keeping("scc"))
		}))
	}))
}

func keepSettings(configMap *manifest.Node) *manifest.Node {
	return keeping("data")(configMap.Without("data", "_example"))
}
