package cluster

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// A family is kinds whose version, or whose very names, only discovery tells.
type family struct {
	group string
	// kinds is empty for all that the group has.
	kinds []string
	keep  func(object *manifest.Node) *manifest.Node
}

func snapshotFamilies() []family {
	spec := keeping("spec")
	return []family{
		{crdGroup, []string{crdKind}, keepDefinition},
		{"", []string{"LimitRange", "ResourceQuota"}, spec},
		{"scheduling.k8s.io", []string{"PriorityClass"}, keeping("value", "globalDefault", "preemptionPolicy")},
		{"node.k8s.io", []string{"RuntimeClass"}, keeping("handler", "overhead", "scheduling")},
		{"networking.k8s.io", []string{"IngressClass"}, spec},
		{"gateway.networking.k8s.io", []string{"GatewayClass"}, spec},
		{admissionGroup, []string{"ValidatingWebhookConfiguration"}, keepWebhookScopes},
		{admissionGroup, []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"}, spec},
		{"kyverno.io", []string{"ClusterPolicy", "Policy", "PolicyException"}, keepKyvernoPolicy},
		{"policies.kyverno.io", []string{
			"ValidatingPolicy", "NamespacedValidatingPolicy", "MutatingPolicy", "NamespacedMutatingPolicy",
			"ImageValidatingPolicy", "NamespacedImageValidatingPolicy", "PolicyException",
		}, spec},
		{"templates.gatekeeper.sh", nil, spec},
		{"constraints.gatekeeper.sh", nil, spec},
		{"mutations.gatekeeper.sh", nil, spec},
		{"expansion.gatekeeper.sh", nil, spec},
		{"config.gatekeeper.sh", nil, spec},
		{"syncset.gatekeeper.sh", nil, spec},
	}
}

// members returns each kind of a family once, in the version that the server prefers.
func (f serverFacts) members(of family) []resource {
	var members []resource
	for _, served := range slices.Concat(f.resources...) {
		isTaken := slices.ContainsFunc(members, func(r resource) bool { return r.kind == served.Kind })
		if served.Group == of.group && !isTaken && (of.kinds == nil || slices.Contains(of.kinds, served.Kind)) {
			members = append(members, resource{apiVersion: served.GroupVersion().String(), kind: served.Kind, plural: served.Plural, keep: of.keep})
		}
	}
	slices.SortFunc(members, func(a, b resource) int { return strings.Compare(a.kind, b.kind) })
	return members
}

// keepDefinition leaves out the descriptions, which are most of a definition, and the address of its webhook.
func keepDefinition(definition *manifest.Node) *manifest.Node {
	return within(keeping("spec")(definition), "spec", func(spec *manifest.Node) *manifest.Node {
		return within(spec.Without("conversion"), "versions", func(versions *manifest.Node) *manifest.Node {
			return versions.MapChildren(func(version *manifest.Node) *manifest.Node {
				return within(version.Without("additionalPrinterColumns"), "schema", func(schema *manifest.Node) *manifest.Node {
					return within(schema, "openAPIV3Schema", undescribed)
				})
			})
		})
	})
}

// undescribed goes by the schema's structure, since a property or a default may be called "description" too.
func undescribed(schema *manifest.Node) *manifest.Node {
	if !schema.Is(manifest.Map) {
		return schema
	}
	return schema.MapChildren(func(field *manifest.Node) *manifest.Node {
		switch field.Key {
		case "description":
			return nil
		case "properties":
			return field.MapChildren(undescribed)
		case "items", "additionalProperties":
			return undescribed(field)
		}
		return field
	})
}

// keepKyvernoPolicy leaves out where a credential may stand: the content of what a rule generates, and the headers of a call.
func keepKyvernoPolicy(policy *manifest.Node) *manifest.Node {
	return keeping("spec")(policy).Rewrite(func(node *manifest.Node) *manifest.Node {
		switch {
		case node.Key == "apiCall" && node.Get("service", "headers") != nil:
			return node.Without("service", "headers")
		case node.Key == "generate" && node.Is(manifest.Map):
			return within(node.Without("data"), "foreach", func(each *manifest.Node) *manifest.Node {
				return each.MapChildren(func(item *manifest.Node) *manifest.Node { return item.Without("data") })
			})
		}
		return node
	})
}
