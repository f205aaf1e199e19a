package served

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// versionsOf has the versions of each built-in kind, the one to prefer first.
var versionsOf = sync.OnceValue(func() map[string][]cluster.API {
	versions := map[string][]cluster.API{}
	for _, api := range cluster.BuiltInAPIs() {
		versions[api.Kind] = append(versions[api.Kind], api)
	}
	return versions
})

// missOf returns nil for an object whose kind is served, or is not for this package to judge.
func (s server) missOf(object manifest.Object, loose bool) *miss {
	apiVersion, kind := object.APIVersion(), object.Kind()
	versions := versionsOf()[kind]
	if s.Serves(apiVersion, kind) == cluster.Present {
		return nil
	}
	if i := slices.IndexFunc(versions, func(api cluster.API) bool { return api.APIVersion == apiVersion }); i >= 0 {
		return s.outOfRelease(object, versions[i])
	}
	if apiVersion == "" {
		return s.inOtherVersion(object, &miss{field: "apiVersion", text: "it has no apiVersion", fix: "add apiVersion"})
	}
	group := object.Group()
	isOwnGroup := cluster.IsBuiltInGroup(group) && (group != "" || looksLikeVersion().MatchString(apiVersion))
	isMeant := len(versions) > 0 && (isOwnGroup || !strings.Contains(group, ".") || slices.ContainsFunc(versions, func(api cluster.API) bool { return isSlipOfGroup(group, api.Group()) }))
	if !isMeant && !isOwnGroup {
		return s.notInstalled(object)
	}
	if s.isDefined(group, kind) {
		return nil
	}
	m := &miss{field: "apiVersion", text: fmt.Sprintf("it has no %s in %s", kind, apiVersion)}
	if apiVersion == "v1" && slices.Contains(ungroupedByOpenShift, kind) {
		switch {
		case s.Platform == cluster.OpenShift:
			return nil
		case s.Guessed():
			m.doubt = "OpenShift's oc still takes this old form; name the cluster with --cluster"
		}
		m.fix = "give the apiVersion its group"
		return s.inOtherVersion(object, m)
	}
	if isMeant {
		return s.inOtherVersion(object, m)
	}
	return s.unknownKind(object, loose)
}

var looksLikeVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[vV]\d`) })

// ungroupedByOpenShift has the kinds that OpenShift 3 served in v1, and that oc still converts.
var ungroupedByOpenShift = strings.Fields("Build BuildConfig ClusterResourceQuota ClusterRole ClusterRoleBinding DeploymentConfig EgressNetworkPolicy Group Identity " +
	"Image ImageStream ImageStreamImport ImageStreamTag OAuthClient Project ProjectRequest Role RoleBinding RoleBindingRestriction Route SecurityContextConstraints Template User")

// isSlipOfGroup is strict, since other projects have kinds of the same names in groups such as networking.x-k8s.io.
func isSlipOfGroup(written, group string) bool {
	const suffix = ".k8s.io"
	written = strings.ToLower(written)
	first, _, _ := strings.Cut(group, ".")
	return written == first+suffix || written+suffix == group || group == "" && written == "core"+suffix ||
		strings.HasSuffix(group, suffix) && !strings.Contains(written, "x-k8s") && levenshtein.ComputeDistance(written, group) <= 2
}

// isDefined reports whether a CustomResourceDefinition in sight adds a kind, or a template of Gatekeeper's does.
func (s server) isDefined(group, kind string) bool {
	if group == "constraints.gatekeeper.sh" && slices.ContainsFunc(s.OfKind("templates.gatekeeper.sh", "ConstraintTemplate"), func(template cluster.Entry) bool {
		return template.Get("spec", "crd", "spec", "names", "kind").String() == kind
	}) {
		return true
	}
	return slices.ContainsFunc(s.List("CustomResourceDefinition", ""), func(definition cluster.Entry) bool {
		return definition.Get("spec", "group").String() == group && definition.Get("spec", "names", "kind").String() == kind
	})
}

// notInstalled judges an add-on's kind by a snapshot. It is never sure, since an operator may make definitions as it starts.
func (s server) notInstalled(object manifest.Object) *miss {
	if s.Serves(object.APIVersion(), object.Kind()) != cluster.Absent || s.isDefined(object.Group(), object.Kind()) {
		return nil
	}
	return &miss{
		field: "apiVersion", text: fmt.Sprintf("it has no %s in %s", object.Kind(), object.APIVersion()), label: "the snapshot does not list it as served",
		doubt: "something must install its CustomResourceDefinition first, and the input has none", fix: "install the add-on that defines it, or correct the name",
	}
}

// outOfRelease judges a version that some release has.
func (s server) outOfRelease(object manifest.Object, api cluster.API) *miss {
	m := &miss{field: "apiVersion", text: fmt.Sprintf("it has no %s in %s", api.Kind, api.APIVersion), ofRelease: true}
	switch {
	case s.Kubernetes < api.Since && s.Guessed():
		return nil // the object is as good a clue as the one that the guess rests on
	case s.Kubernetes < api.Since:
		m.label = "added in " + s.release(api.Since)
		m.fix = "upgrade the cluster first"
	case !api.In(s.Kubernetes):
		m.label, m.doubt = "removed in "+s.release(api.Until), s.oldClusterDoubt(api.Until)
		m.fix = "remove the object"
	case s.Serves(api.APIVersion, api.Kind) == cluster.Absent:
		m.label, m.fix = "the snapshot does not list it as served", "have it switched on with the API server's --runtime-config"
	case api.IsOptIn():
		m.label, m.fix = "off by default in "+s.release(s.Kubernetes), "have it switched on with the API server's --runtime-config"
		m.text = fmt.Sprintf("it serves %s in %s only if told to", api.Kind, api.APIVersion)
		m.doubt = "the cluster may have switched it on; a snapshot would tell"
	default:
		return nil
	}
	return s.inOtherVersion(object, m)
}

// unknownKind judges a kind that Kubernetes never had, in one of its own groups.
func (s server) unknownKind(object manifest.Object, loose bool) *miss {
	var inGroup, all []string
	for _, api := range cluster.BuiltInAPIs() {
		all = append(all, api.Kind)
		if api.Group() == object.Group() {
			inGroup = append(inGroup, api.Kind)
		}
	}
	m := &miss{field: "kind", text: fmt.Sprintf("it has no kind %q in %s", object.Kind(), object.APIVersion()), fix: "correct the kind, or give the apiVersion of the project that defines it"}
	near, isNear := manifest.Closest(object.Kind(), inGroup)
	if !isNear {
		near, isNear = manifest.Closest(object.Kind(), all)
	}
	isSure := isNear && (strings.EqualFold(strings.Trim(object.Kind(), " ."), near) || levenshtein.ComputeDistance(strings.ToLower(object.Kind()), strings.ToLower(near)) <= 2)
	switch {
	case !isSure && (loose || object.Kind() == "List"): // such as a kubeconfig, which is a Config in v1
		return nil
	case !isSure && s.Kubernetes > cluster.DefaultProfile().Kubernetes && s.Serves(object.APIVersion(), object.Kind()) == cluster.Unknown:
		m.doubt = "the cluster is newer than this landfall; a new snapshot would tell"
	case isSure && slices.Contains(inGroup, near):
		m.fix, m.edits = "write "+near, []finding.Edit{set(near, "kind")}
	case isNear:
		m.fix = fmt.Sprintf("did you mean %s, of %s?", near, versionsOf()[near][0].APIVersion)
	}
	return m
}

func set(value any, path ...string) finding.Edit {
	return finding.Edit{Path: path, Action: finding.Set, Value: value}
}
