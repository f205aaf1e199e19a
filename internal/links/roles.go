package links

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// resourceOf returns the name by which RBAC knows a built-in kind.
func resourceOf(name string) string {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: name})
	return plural.Resource
}

// builtInResources finds a built-in kind by its group, and its name in lower case or that of its resource.
var builtInResources = sync.OnceValue(func() map[[2]string]kind {
	kinds := map[[2]string]kind{}
	for _, api := range cluster.DefaultProfile().APIs() {
		at := strings.LastIndex(api, "/")
		name := api[at+1:]
		if at < 0 || name == strings.ToLower(name) {
			continue
		}
		group, _ := manifest.SplitAPIVersion(api[:at])
		kinds[[2]string{group, strings.ToLower(name)}], kinds[[2]string{group, resourceOf(name)}] = kindOf(group, name), kindOf(group, name)
	}
	return kinds
})

// checkResourceNames reports a rule that names a built-in resource in the singular or by its kind, and so grants nothing.
func (u *Unit) checkResourceNames(one *item) []finding.Finding {
	if one.kind != role && one.kind != clusterRole {
		return nil
	}
	var findings []finding.Finding
	for _, rule := range one.Get("rules").Items() {
		written := rule.Get("resources").Strings()
		for _, resource := range rule.Get("resources").Items() {
			for _, group := range rule.Get("apiGroups").Strings() {
				known, ok := builtInResources()[[2]string{group, strings.ToLower(resource.Text)}]
				_, name := known.split()
				if !ok || !isOwnText(resource.At) || slices.Contains(written, resourceOf(name)) || grantsByName(one, group, resourceOf(name)) {
					continue
				}
				found := one.subject().finding(finding.SilentLoss, resource.At, resource.Text, fmt.Sprintf("grants nothing on %s: it names them %s", resourceOf(name), resource.Text))
				found.Severity, found.Label = finding.Warning, "RBAC knows a resource only by its plural, in lower case"
				found.Fix = "write " + resourceOf(name) + ", or remove it if the right is not needed"
				findings = append(findings, found)
			}
		}
	}
	return findings
}

// oftenConfused are the groups whose resources no other group has in the same sense.
var oftenConfused = []string{"", "apps", "batch"}

// checkResourceGroups reports a built-in resource that no rule of a role names in its own group.
func (u *Unit) checkResourceGroups(one *item) []finding.Finding {
	if one.kind != role && one.kind != clusterRole {
		return nil
	}
	var findings []finding.Finding
	for _, rule := range one.Get("rules").Items() {
		groups := rule.Get("apiGroups").Strings()
		if len(groups) == 0 || slices.ContainsFunc(groups, func(group string) bool { return !slices.Contains(oftenConfused, group) }) {
			continue
		}
		for _, resource := range rule.Get("resources").Items() {
			group, known := groupOf(resource.Text)
			if !known || !isOwnText(resource.At) || grantsByName(one, group, resource.Text) || grantsByName(one, "*", resource.Text) || grantsByName(one, group, "*") {
				continue
			}
			found := one.subject().finding(finding.SilentLoss, resource.At, resource.Text, fmt.Sprintf("grants nothing on %s: they are in the group %q", resource.Text, group))
			found.Severity, found.Label, found.Fix = finding.Warning, "none of the rule's apiGroups has this", "add that group, or remove it if the right is not needed"
			findings = append(findings, found)
		}
	}
	return findings
}

// groupOf returns the one of oftenConfused that has a resource.
func groupOf(resource string) (string, bool) {
	for _, group := range oftenConfused {
		if _, name := builtInResources()[[2]string{group, resource}].split(); name != "" && resourceOf(name) == resource {
			return group, true
		}
	}
	return "", false
}

func grantsByName(one *item, group, resource string) bool {
	return slices.ContainsFunc(one.Get("rules").Items(), func(rule *manifest.Node) bool {
		return slices.Contains(rule.Get("apiGroups").Strings(), group) && slices.Contains(rule.Get("resources").Strings(), resource)
	})
}
