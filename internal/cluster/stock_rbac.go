package cluster

import (
	"maps"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

const (
	readVerbs  = "get list watch"
	writeVerbs = "create delete deletecollection patch update"
)

// allow makes one rule for each API group, from a list of its resources.
func allow(verbs string, resources map[string]string) []fields {
	var rules []fields
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		rules = append(rules, fields{"verbs": strings.Fields(verbs), "apiGroups": []string{group}, "resources": strings.Fields(resources[group])})
	}
	return rules
}

// stockRBAC has the roles that users bind, and what everyone may do, as in the newest release.
func stockRBAC() []manifest.Object {
	everything := []string{"*"}
	into := func(role string) fields { return fields{"labels": fields{rbacGroup + "/aggregate-to-" + role: "true"}} }
	role := func(name string, metadata fields, rules ...[]fields) manifest.Object {
		return stockObject(rbacGroup+"/v1", clusterRoleKind, name, fields{"metadata": metadata, "rules": slices.Concat(rules...)})
	}
	aggregate := func(name string, metadata fields) manifest.Object {
		selectors := []fields{{"matchLabels": into(name)["labels"]}}
		return stockObject(rbacGroup+"/v1", clusterRoleKind, name, fields{"metadata": metadata, "aggregationRule": fields{"clusterRoleSelectors": selectors}})
	}
	return []manifest.Object{
		role("cluster-admin", fields{}, []fields{{"apiGroups": everything, "resources": everything, "verbs": everything}, {"nonResourceURLs": everything, "verbs": everything}}),
		stockBinding(clusterBindingKind, "cluster-admin", "cluster-admin", group(mastersGroup)),
		aggregate("admin", fields{}), aggregate("edit", into("admin")), aggregate("view", into("edit")),
		role("system:aggregate-to-admin", into("admin"),
			allow("create", map[string]string{"authorization.k8s.io": "localsubjectaccessreviews"}),
			allow(readVerbs+" "+writeVerbs, map[string]string{rbacGroup: "roles rolebindings"})),
		role("system:aggregate-to-edit", into("edit"), editRules()),
		role("system:aggregate-to-view", into("view"), viewRules()),
		role("system:auth-delegator", fields{},
			allow("create", map[string]string{"authentication.k8s.io": "tokenreviews", "authorization.k8s.io": "subjectaccessreviews"})),
		role("system:basic-user", fields{},
			allow("create", map[string]string{"authentication.k8s.io": "selfsubjectreviews", "authorization.k8s.io": "selfsubjectaccessreviews selfsubjectrulesreviews"})),
		stockBinding(clusterBindingKind, "system:basic-user", "system:basic-user", group(authenticatedGroup)),
		role("system:discovery", fields{}, []fields{{
			"verbs": []string{"get"}, "nonResourceURLs": strings.Fields("/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/"),
		}}),
		stockBinding(clusterBindingKind, "system:discovery", "system:discovery", group(authenticatedGroup)),
	}
}

func viewRules() []fields {
	return allow(readVerbs, map[string]string{
		"": "bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims persistentvolumeclaims/status pods pods/log pods/status " +
			"replicationcontrollers replicationcontrollers/scale replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status",
		"apps": "controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status " +
			"replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status",
		"autoscaling":      "horizontalpodautoscalers horizontalpodautoscalers/status",
		"batch":            "cronjobs cronjobs/status jobs jobs/status",
		"discovery.k8s.io": "endpointslices",
		"events.k8s.io":    "events",
		"extensions": "daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status networkpolicies " +
			"replicasets replicasets/scale replicasets/status replicationcontrollers/scale",
		"networking.k8s.io": "ingresses ingresses/status networkpolicies",
		"policy":            "poddisruptionbudgets poddisruptionbudgets/status",
		"resource.k8s.io":   "resourceclaims resourceclaims/status resourceclaimtemplates",
	})
}

func editRules() []fields {
	const connections = "pods/attach pods/exec pods/portforward pods/proxy services/proxy"
	return slices.Concat(
		allow(readVerbs, map[string]string{"": "secrets " + connections, "coordination.k8s.io": "leases"}),
		allow("impersonate", map[string]string{"": "serviceaccounts"}),
		allow("create", map[string]string{"": "pods/eviction serviceaccounts/token"}),
		allow(writeVerbs, map[string]string{
			"":                    "configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services " + connections,
			"apps":                "daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale",
			"autoscaling":         "horizontalpodautoscalers",
			"batch":               "cronjobs jobs",
			"coordination.k8s.io": "leases",
			"events.k8s.io":       "events",
			"extensions":          "daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets replicasets/scale replicationcontrollers/scale",
			"networking.k8s.io":   "ingresses networkpolicies",
			"policy":              "poddisruptionbudgets",
			"resource.k8s.io":     "resourceclaims resourceclaimtemplates",
		}))
}
