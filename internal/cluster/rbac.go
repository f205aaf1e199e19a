package cluster

import (
	"cmp"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"landfall/internal/manifest"
)

const (
	mastersGroup       = "system:masters"
	authenticatedGroup = "system:authenticated"
)

// User is a subject of authorization. Its groups are complete.
type User struct {
	Name   string
	Groups []string
}

// Account returns a pod's service account as admission sees it: unlike a
// requester, it is not in system:authenticated.
func Account(namespace, name string) User {
	return User{accountUser(namespace, name), []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}}
}

// AccountCaller returns a service account as the API server sees it when it makes a request.
func AccountCaller(namespace, name string) User {
	user := Account(namespace, name)
	user.Groups = append(user.Groups, authenticatedGroup)
	return user
}

func accountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// Grant is the reason why a user may do something.
type Grant struct {
	// Subject is the user or group that was named, such as "group system:authenticated".
	Subject string
	// SubjectAt is where the binding, or the SCC's own users and groups, name it.
	SubjectAt manifest.Position
	// Binding is empty where the SCC itself names the subject, and for system:masters.
	Binding manifest.Object
	// Roles has the bound role, and then those that it aggregates, down to the one with the rule.
	Roles  []manifest.Object
	RuleAt manifest.Position
	// Doubt is set where the grant may or may not exist. The other fields may then be empty.
	Doubt *Doubt
}

// Doubt says why something about the cluster cannot be decided.
type Doubt struct{ manifest.Note }

// Conflict returns the doubt that an entry's rivals cast on it, or nil if it has none.
func (e Entry) Conflict() *Doubt {
	if len(e.Rivals) == 0 {
		return nil
	}
	return &Doubt{manifest.Note{At: e.At, Text: fmt.Sprintf("other roots define %s in %d different ways; give the right one with --cluster", e.Ref(), len(e.Rivals)+1)}}
}

// Rights are the bindings of one user that count in one namespace.
type Rights struct {
	cluster   *View
	user      User
	namespace string
	bindings  []boundRole
	// unseen is set if the user is bound to a role whose rules are not all in sight.
	unseen *Doubt
	// extensible is set if the user is bound to a role to which operators add rules for their own kinds.
	extensible *Doubt
}

// A boundRole is one binding, with what each of its rival definitions gives the user.
type boundRole struct {
	binding Entry
	offers  []offer
}

// An offer pairs one definition of a binding with one of its role.
type offer struct {
	binding manifest.Object
	subject subject
	role    Entry
	rules   []rule
}

// Rights returns what a user may do in a namespace, or across the cluster if that is "".
func (c *View) Rights(user User, namespace string) *Rights {
	rights := &Rights{cluster: c, user: user, namespace: namespace}
	seen := map[key]bool{}
	consider := func(k key) {
		if !seen[k] {
			seen[k] = true
			binding, _ := c.Find(k.kind, k.namespace, k.name)
			rights.add(binding, k.namespace)
		}
	}
	for _, scope := range []string{namespace, ""} {
		for from := OwnRoot; from >= Stock; from-- {
			index := c.layers[from].bindings()
			for _, r := range index[subjectKey{scope, false, user.Name}] {
				consider(r.key)
			}
			for _, name := range user.Groups {
				for _, r := range index[subjectKey{scope, true, name}] {
					consider(r.key)
				}
			}
		}
	}
	if user.Name == accountUser(namespace, pipelinesAccount) {
		for _, binding := range c.pipelinesObjects(bindingKind, namespace) {
			consider(keyOf(binding, namespace))
		}
	}
	return rights
}

func (r *Rights) add(binding Entry, namespace string) {
	bound, useful := boundRole{binding: binding}, false
	for _, definition := range binding.Variants() {
		all := subjects(definition, namespace)
		i := slices.IndexFunc(all, r.user.is)
		role, found := r.cluster.roleOf(definition, namespace)
		if i >= 0 {
			r.noteGaps(definition, namespace, role, found)
		}
		if i < 0 || !found {
			bound.offers = append(bound.offers, offer{})
			continue
		}
		for _, rules := range r.cluster.rules(role, namespace) {
			bound.offers = append(bound.offers, offer{definition, all[i], role, rules})
			useful = useful || len(rules) > 0
		}
	}
	if useful {
		r.bindings = append(r.bindings, bound)
	}
}

func (r *Rights) noteGaps(binding manifest.Object, namespace string, role Entry, found bool) {
	kind := roleKindOf(binding)
	doubt := func(text string) *Doubt {
		return &Doubt{manifest.Note{At: binding.Nearest("roleRef", "name"), Text: kind + " " + binding.Get("roleRef", "name").String() + " " + text}}
	}
	switch {
	case !found && kind != "" && !r.cluster.Complete(kind, namespace):
		r.unseen = cmp.Or(r.unseen, doubt("is not in the input"))
	case found && r.cluster.isTrimmed(role):
		r.unseen = cmp.Or(r.unseen, doubt("is in a snapshot of the first format, which lacks most rules"))
	case role.Get("aggregationRule") != nil && !r.cluster.Complete(clusterRoleKind, ""):
		r.extensible = cmp.Or(r.extensible, doubt("takes further rules from roles that may not be in the input"))
	}
}

// Use returns the grant by which the user may use a policy (an SCC or a PSP), or nil.
func (r *Rights) Use(policy manifest.Object) *Grant {
	use := func(group, resource string) rbacv1.PolicyRule {
		return Action{"use", group, resource, policy.Name()}.rule()
	}
	if policy.Kind() != SCC {
		return r.grant(use("policy", "podsecuritypolicies"), use("extensions", "podsecuritypolicies"))
	}
	if grant := r.listedIn(policy); grant != nil {
		return grant
	}
	return r.grant(use("security.openshift.io", "securitycontextconstraints"))
}

// grant returns what allows any one of some actions, or nil. One without doubt comes first.
func (r *Rights) grant(anyOf ...rbacv1.PolicyRule) *Grant {
	var doubtful *Grant
	for _, bound := range r.bindings {
		grant := bound.grant(anyOf)
		if grant != nil && grant.Doubt == nil {
			return grant
		}
		doubtful = cmp.Or(doubtful, grant)
	}
	if slices.Contains(r.user.Groups, mastersGroup) {
		return &Grant{Subject: "group " + mastersGroup}
	}
	for _, kind := range r.kinds() {
		if gap, unread := r.cluster.Unread(kind, r.namespace); unread && doubtful == nil {
			return &Grant{Doubt: &Doubt{gap}}
		}
	}
	return doubtful
}

// kinds returns the kinds of object that can give these rights.
func (r *Rights) kinds() []string {
	if r.namespace == "" {
		return []string{clusterBindingKind, clusterRoleKind}
	}
	return []string{clusterBindingKind, clusterRoleKind, bindingKind, roleKind}
}

func (r *Rights) listedIn(scc manifest.Object) *Grant {
	for _, field := range []string{"users", "groups"} {
		for _, item := range scc.Get(field).Items() {
			if s := (subject{field == "groups", item.Text, item.At}); r.user.is(s) {
				return &Grant{Subject: s.String(), SubjectAt: s.at}
			}
		}
	}
	return nil
}

// grant is certain only if every definition of the binding and its role gives it.
func (b boundRole) grant(anyOf []rbacv1.PolicyRule) *Grant {
	var grant *Grant
	unanimous := true
	for _, o := range b.offers {
		i := slices.IndexFunc(o.rules, func(held rule) bool { return held.allowsAny(anyOf) })
		if i < 0 {
			unanimous = false
		} else if grant == nil {
			rule := o.rules[i]
			grant = &Grant{o.subject.String(), o.subject.at, o.binding, rule.roles, rule.at, rule.doubt}
		}
	}
	if grant != nil && !unanimous {
		grant.Doubt = cmp.Or(b.binding.Conflict(), b.offers[0].role.Conflict())
	}
	return grant
}
