package cluster

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// A subject is a user or a group that a binding names.
type subject struct {
	group bool
	name  string
	at    manifest.Position
}

func (s subject) String() string {
	if s.group {
		return "group " + s.name
	}
	if account, ok := strings.CutPrefix(s.name, "system:serviceaccount:"); ok {
		return "service account " + strings.Replace(account, ":", "/", 1)
	}
	return "user " + s.name
}

func (u User) is(s subject) bool {
	if s.group {
		return slices.Contains(u.Groups, s.name)
	}
	return u.Name == s.name
}

// subjects reads a binding of the given namespace, which is "" for a
// ClusterRoleBinding. It also takes the older form that OpenShift still serves.
func subjects(binding manifest.Object, namespace string) []subject {
	var all []subject
	for _, item := range binding.Get("subjects").Items() {
		name := item.Get("name").String()
		switch item.Get("kind").String() {
		case "User", "SystemUser":
			all = append(all, subject{false, name, item.At})
		case "Group", "SystemGroup":
			all = append(all, subject{true, name, item.At})
		case accountKind:
			if home := cmp.Or(item.Get("namespace").String(), namespace); home != "" {
				all = append(all, subject{false, accountUser(home, name), item.At})
			}
		}
	}
	for _, field := range []string{"userNames", "groupNames"} {
		for _, item := range binding.Get(field).Items() {
			all = append(all, subject{field == "groupNames", item.Text, item.At})
		}
	}
	return all
}

type subjectKey struct {
	namespace string // of the binding
	group     bool
	name      string
}

func (l *layer) indexBindings() map[subjectKey][]*record {
	index := map[subjectKey][]*record{}
	for scope, records := range l.scopes {
		if scope.kind != bindingKind && scope.kind != clusterBindingKind {
			continue
		}
		for _, r := range records {
			for _, binding := range r.variants() {
				for _, s := range subjects(binding, r.namespace) {
					k := subjectKey{r.namespace, s.group, s.name}
					index[k] = append(index[k], r)
				}
			}
		}
	}
	return index
}
