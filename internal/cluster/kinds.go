package cluster

import (
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// An API is one kind in one version of its group.
type API struct {
	APIVersion, Kind string
	// It came in Kubernetes 1.Since and left in 1.Until. Either is 0 if that lies outside the releases that have profiles.
	Since, Until int
	Namespaced   bool
}

// Group returns its API group.
func (a API) Group() string {
	group, _ := manifest.SplitAPIVersion(a.APIVersion)
	return group
}

// In reports whether Kubernetes 1.minor has it, if only behind a switch.
func (a API) In(minor int) bool { return minor >= a.Since && (a.Until == 0 || minor < a.Until) }

// IsOptIn reports whether a server must be told to serve it. From 1.24 that goes for new betas too, but for those of flow control.
func (a API) IsOptIn() bool {
	return strings.Contains(a.APIVersion, "alpha") ||
		strings.Contains(a.APIVersion, "beta") && a.Since >= 24 && a.Group() != "flowcontrol.apiserver.k8s.io"
}

func expand(rows []kindRow) (apis []API) {
	for _, row := range rows {
		for word := range strings.FieldsSeq(row.kinds) {
			kind, clusterWide := strings.CutSuffix(word, "!")
			apis = append(apis, API{row.apiVersion, kind, row.since, row.until, !clusterWide})
		}
	}
	return apis
}

// BuiltInAPIs returns Kubernetes' own kinds, of all releases. Of a kind's versions, the one to prefer comes first. Nobody may change the list.
var BuiltInAPIs = sync.OnceValue(func() []API { return expand(kindRows) })

var builtInGroups = sync.OnceValue(func() map[string]bool {
	groups := map[string]bool{}
	for _, api := range BuiltInAPIs() {
		groups[api.Group()] = true
	}
	return groups
})

// IsBuiltInGroup reports whether an API group is one of Kubernetes' own, in any release.
func IsBuiltInGroup(group string) bool { return builtInGroups()[group] }

// APIs lists what the cluster serves as charts ask for it: each version of a group, and each VERSION/KIND.
func (p Profile) APIs() []string {
	if p.discovered != nil {
		return names(p.discovered.apis)
	}
	served := slices.DeleteFunc(slices.Clone(BuiltInAPIs()), func(api API) bool { return !api.In(p.Kubernetes) || api.IsOptIn() })
	return append(names(served), p.OpenShiftAPIs()...)
}

// OpenShiftAPIs is the part of APIs that charts tell OpenShift by.
func (p Profile) OpenShiftAPIs() []string {
	if p.Platform != OpenShift {
		return nil
	}
	return names(expand(openShiftRows))
}

func names(apis []API) []string {
	var all []string
	seen := map[string]bool{}
	for _, api := range apis {
		if !seen[api.APIVersion] {
			all, seen[api.APIVersion] = append(all, api.APIVersion), true
		}
		all = append(all, api.APIVersion+"/"+api.Kind)
	}
	return all
}

// Serves says whether a snapshot saw the cluster serve a kind. It is Unknown without one that records the served kinds.
// A CustomResourceDefinition of the input may add what is Absent.
func (p Profile) Serves(apiVersion, kind string) Presence {
	switch {
	case p.discovered == nil || p.discovered.silent[apiVersion]:
		return Unknown
	case p.discovered.has[[2]string{apiVersion, kind}]:
		return Present
	}
	return Absent
}

var builtInScopes = sync.OnceValue(func() Scopes { return Scopes{}.with(slices.Concat(BuiltInAPIs(), expand(openShiftRows))) })

// Scopes says which kinds have a namespace.
type Scopes map[[2]string]bool

func (s Scopes) with(apis []API) Scopes {
	for _, api := range apis {
		s[[2]string{api.Group(), api.Kind}] = api.Namespaced
	}
	return s
}

// Scopes reads the CustomResourceDefinitions of the members that have been added by its first call, and their cluster files.
func (s *State) Scopes() Scopes { return s.scopes() }

func (s *State) readScopes() Scopes {
	scopes := Scopes{}
	for _, given := range s.givens() {
		for _, snapshot := range given.snapshots {
			scopes.with(snapshot.served().apis)
		}
	}
	for _, definition := range s.definitions() {
		spec := definition.Get("spec")
		scopes[[2]string{spec.Get("group").String(), spec.Get("names", "kind").String()}] = spec.Get("scope").String() != "Cluster"
	}
	return scopes
}

func (s *State) givens() []*Given {
	var givens []*Given
	for _, member := range s.members {
		if member.Given != nil && !slices.Contains(givens, member.Given) {
			givens = append(givens, member.Given)
		}
	}
	return givens
}

// definitions returns the CustomResourceDefinitions of the cluster files, and then those of the members.
func (s *State) definitions() []placed {
	id := manifest.ID{Group: crdGroup, Kind: crdKind}
	var all []placed
	for _, given := range s.givens() {
		all = append(all, given.names.of(given.files, id)...)
	}
	return append(all, s.names.of(s.members, id)...)
}

// Plural returns the name of a kind in requests, or "" if none of the CustomResourceDefinitions that Scopes reads is for it.
func (s *State) Plural(group, kind string) string { return s.plurals()[[2]string{group, kind}] }

func (s *State) readPlurals() map[[2]string]string {
	plurals := map[[2]string]string{}
	for _, definition := range s.definitions() {
		spec := definition.Get("spec")
		plurals[[2]string{spec.Get("group").String(), spec.Get("names", "kind").String()}] = spec.Get("names", "plural").String()
	}
	return plurals
}

// Namespaced reports whether an object has a namespace, if its kind is built in or defined.
func (s Scopes) Namespaced(object manifest.Object) (namespaced, known bool) {
	k := [2]string{object.Group(), object.Kind()}
	namespaced, known = builtInScopes()[k]
	if !known {
		namespaced, known = s[k]
	}
	return namespaced, known
}
