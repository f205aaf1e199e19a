package cluster

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

const (
	tektonNamespace     = "tekton-pipelines"
	pipelinesNamespace  = "openshift-pipelines"
	pipelinesAccount    = "pipeline"
	pipelinesSCCName    = "pipelines-scc"
	tektonSCCAnnotation = "operator.tekton.dev/scc"
)

// Tekton holds the settings of the cluster's Tekton.
type Tekton struct {
	// Namespace is where the controller runs, as tekton-pipelines-controller.
	Namespace string
	// Version is such as "v0.22.0", or empty for the newest.
	Version string
	// ServiceAccount is that of a run that names none.
	ServiceAccount string
	// Defaults and FeatureFlags are the data of the ConfigMaps config-defaults
	// and feature-flags, with TektonConfig's settings over them. Either may be nil.
	Defaults, FeatureFlags *manifest.Node
}

// Tekton returns the settings that Tekton has, or would have once installed.
func (c *View) Tekton() Tekton {
	t := Tekton{Namespace: tektonNamespace, ServiceAccount: "default"}
	if c.Platform == OpenShift {
		t.Namespace, t.ServiceAccount = pipelinesNamespace, pipelinesAccount
	}
	config := c.tektonConfig()
	t.Namespace = cmp.Or(config.Get("targetNamespace").String(), t.Namespace)
	data := func(name string) *manifest.Node {
		entry, _ := c.Find("ConfigMap", t.Namespace, name)
		return entry.Get("data")
	}
	t.Defaults, t.FeatureFlags = data("config-defaults"), data("feature-flags")
	for _, setting := range config.Get("pipeline").Fields() {
		if !setting.IsScalar() {
			continue
		}
		if value := manifest.NewString(setting.Text, setting.At); strings.HasPrefix(setting.Key, "default-") {
			t.Defaults = t.Defaults.With(value, setting.Key)
		} else {
			t.FeatureFlags = t.FeatureFlags.With(value, setting.Key)
		}
	}
	t.Version = cmp.Or(c.member.TektonVersion, data("pipelines-info").Get("version").String(), c.subscribedTekton(), tektonOfOpenShift(c.OpenShift))
	t.ServiceAccount = cmp.Or(t.Defaults.Get("default-service-account").String(), t.ServiceAccount)
	return t
}

func (c *View) tektonConfig() *manifest.Node {
	if r, _ := c.record(key{kind: "TektonConfig", name: "config"}); r != nil {
		return r.variants()[0].Get("spec")
	}
	return nil
}

// pipelinesObjects returns the objects of a kind that the operator of OpenShift
// Pipelines makes in a namespace. None of them is in the user's repository.
func (c *View) pipelinesObjects(kind, namespace string) []manifest.Object {
	const clusterRole, role = "pipelines-scc-clusterrole", "pipelines-scc-role"
	if !c.operatorServes(namespace) {
		return nil
	}
	chosenSCC := func() string { return c.Namespace(namespace).Annotation(tektonSCCAnnotation) }
	var objects []manifest.Object
	switch kind {
	case clusterRoleKind:
		if !c.given.complete() {
			scc := cmp.Or(c.tektonConfig().Get("platforms", "openshift", "scc", "default").String(), pipelinesSCCName)
			return []manifest.Object{sccRole(clusterRole, scc)}
		}
	case accountKind:
		objects = append(objects, stockObject("v1", accountKind, pipelinesAccount, nil))
	case roleKind:
		if scc := chosenSCC(); scc != "" {
			objects = append(objects, stockObject(rbacGroup+"/v1", roleKind, role, fields{"rules": sccRules(scc)}))
		}
	case bindingKind:
		account := fields{"kind": accountKind, "name": pipelinesAccount}
		grant := stockBinding(bindingKind, "pipelines-scc-rolebinding", clusterRole, account)
		if chosenSCC() != "" {
			grant.Node = grant.With(fields{"kind": roleKind, "name": role}.node(), "roleRef")
		}
		objects = append(objects, grant, stockBinding(bindingKind, "openshift-pipelines-edit", "edit", account))
	}
	for i, object := range objects {
		objects[i].Node = object.With(manifest.NewString(namespace, manifest.Position{}), "metadata", "namespace")
	}
	return objects
}

// operatorServes reports whether the operator has yet to equip a namespace.
// Complete cluster files already show what it did to those that they hold.
func (c *View) operatorServes(namespace string) bool {
	if c.Platform != OpenShift || !c.withTekton || operatorIgnores(namespace) {
		return false
	}
	if stored := c.given.stored.records; c.given.complete() &&
		(stored[key{kind: namespaceKind, name: namespace}] != nil || stored[key{kind: SCC, name: pipelinesSCCName}] == nil) {
		return false
	}
	return !slices.ContainsFunc(c.tektonConfig().Get("params").Items(), func(param *manifest.Node) bool {
		return param.Get("name").String() == "createRbacResource" && param.Get("value").String() == "false"
	})
}

// operatorIgnores follows NamespaceIgnorePattern of tektoncd/operator.
func operatorIgnores(namespace string) bool {
	return strings.HasPrefix(namespace, "openshift-") || strings.HasPrefix(namespace, "kube-") ||
		slices.Contains([]string{"open-cluster-management-agent", "open-cluster-management-agent-addon", "dedicated-admin"}, namespace)
}
