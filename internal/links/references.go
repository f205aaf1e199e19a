package links

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// A reference is one object's need of another.
type reference struct {
	*row
	from subject
	// field holds the name, and holder is the map around it.
	field, holder *manifest.Node
	// id has no namespace if any would do.
	id   manifest.ID
	kind kind
	// keys must be there. subPaths are the files that mounts expect of it, and hint is a key that is read if it is there.
	keys, subPaths []*manifest.Node
	hint           string
	optional       bool
	// isVolume is true if the target is all of a volume, and not one of its projected sources.
	isVolume bool
}

// A subject is what a reference is in.
type subject struct {
	finding.Subject
	manifest.Object
	title string
	isPod bool
}

func (s subject) finding(rule finding.Rule, at manifest.Position, key, message string) finding.Finding {
	return finding.Finding{
		Rule: rule, Severity: finding.Error, Object: s.Subject.Object, Task: s.Task, Container: s.Container,
		At: at, Key: key, Message: s.title + " " + message,
	}
}

// read returns the references of a kind's rows in a tree.
func read(from subject, as kind, tree *manifest.Node, namespace string) []reference {
	var references []reference
	for _, r := range rowsOf()[as] {
		for path := range strings.FieldsSeq(r.paths) {
			each(tree, path, func(holder, field *manifest.Node) {
				if ref, ok := r.read(from, holder, field, namespace); ok {
					references = append(references, ref)
				}
			})
		}
	}
	return references
}

func (r *row) read(from subject, holder, field *manifest.Node, namespace string) (reference, bool) {
	ref := reference{row: r, from: from, field: field, holder: holder}
	group, name := r.to.split()
	if group == "traefik.io" { // it has had two
		group = from.Group()
	}
	target := field.String()
	switch field.Key {
	case "name", "secretName":
		name, group = cmp.Or(holder.Get("kind").String(), name), groupIn(holder, group)
		namespace = cmp.Or(holder.Get("namespace").String(), namespace)
		ref.keys, ref.optional = collect(holder, "key", "items.*.key"), holder.Get("optional") != nil && holder.Get("optional").Text != "false"
	case "host":
		target, namespace = serviceIn(target, namespace)
	}
	if r.key != "" {
		ref.hint = cmp.Or(holder.Get(r.keyField).String(), r.key)
	}
	ref.kind = kindOf(group, name)
	if ref.kind.isClusterWide() || isOpen(namespace) {
		namespace = ""
	}
	ref.id = manifest.ID{Group: group, Kind: name, Namespace: namespace, Name: target}
	isPerson := r.to == account && name != string(account)
	isAction := holder.Get("port", "name").String() == "use-annotation" || holder.Get("servicePort").String() == "use-annotation"
	return ref, target != "" && !isOpen(target+name) && !isPerson && !isAction && !strings.Contains(target, "@")
}

func groupIn(holder *manifest.Node, otherwise string) string {
	if version := holder.Get("apiVersion").String(); strings.Contains(version, "/") && !strings.HasPrefix(version, "extensions/") {
		group, _ := manifest.SplitAPIVersion(version)
		return group
	}
	if holder.Get("kind").String() == string(service) && holder.Get("group").String() == "" {
		return ""
	}
	return cmp.Or(holder.Get("group").String(), holder.Get("apiGroup").String(), otherwise)
}

// serviceIn returns the Service that a host is, or "" if it may be anything else.
func serviceIn(host, namespace string) (name, home string) {
	switch labels := strings.Split(host, "."); {
	case len(labels) == 1:
		return host, namespace
	case len(labels) >= 3 && labels[2] == "svc":
		return labels[0], labels[1]
	}
	return "", ""
}

// readCustomary returns the references that a custom resource's own field names show. Its
// operator may read them in a namespace of its own, so they have none unless they give one.
func readCustomary(from subject) []reference {
	var references []reference
	from.Get("spec").Find(func(node *manifest.Node) bool {
		key := strings.ToLower(node.Key)
		if !strings.HasSuffix(key, "ref") || node.Key == "privateKeySecretRef" { // an issuer makes that one
			return false
		}
		for suffix, r := range customary {
			if field := node.Get("name"); field != nil && strings.HasSuffix(key, suffix) {
				if ref, ok := r.read(from, node, field, ""); ok {
					references = append(references, ref)
				}
			}
		}
		return false
	})
	return references
}

// referencesOf returns what a pod needs, once each. The kubelet passes over a volume that no container mounts.
func (u *Unit) referencesOf(pod *workload.Pod) []reference {
	spec := pod.Tree.Get("spec")
	users, subPaths := usersIn(pod)
	whole := collect(spec, "volumes.*.configMap", "volumes.*.secret")
	var references []reference
	seen := map[[2]string]bool{}
	for _, ref := range read(subject{}, podSpec, spec, u.namespaceOf(pod)) {
		user, once := users[ref.field], [2]string{ref.id.Ref(), ref.holder.Get("key").String()}
		if ref.kind == account {
			user = &pod.Containers[len(pod.Containers)-1]
		}
		if len(subPaths[ref.field]) > 0 {
			once[1] = subPaths[ref.field][0].At.String()
		}
		if user == nil || user.Role == workload.Injected || ref.optional || seen[once] || ref.kind == claim && !isNamedClaim(pod, ref.field) {
			continue
		}
		seen[once] = true
		ref.from, ref.subPaths = subjectOf(pod, user), subPaths[ref.field]
		ref.isVolume = slices.Contains(whole, ref.holder)
		references = append(references, ref)
	}
	return references
}

// usersIn gives, for each node of a pod, the first container that needs it, and the parts of its volume that are mounted.
func usersIn(pod *workload.Pod) (users map[*manifest.Node]*workload.Container, subPaths map[*manifest.Node][]*manifest.Node) {
	users, subPaths = map[*manifest.Node]*workload.Container{}, map[*manifest.Node][]*manifest.Node{}
	for i := range slices.Backward(pod.Containers) {
		container := &pod.Containers[i]
		container.Tree.Find(func(node *manifest.Node) bool { users[node] = container; return false })
		for _, mount := range collect(container.Tree, "volumeMounts.*", "volumeDevices.*") {
			pod.Volume(mount.Get("name").String()).Find(func(node *manifest.Node) bool {
				users[node], subPaths[node] = container, append(subPaths[node], collect(mount, "subPath")...)
				return false
			})
		}
	}
	return users, subPaths
}

// isNamedClaim is false of a claim that comes from a template, or that stands in for a run which the input lacks.
func isNamedClaim(pod *workload.Pod, field *manifest.Node) bool {
	return (pod.Run == nil || pod.Run.Tree != nil) && slices.ContainsFunc(pod.Claims, func(c workload.Claim) bool {
		return c.Tree == nil && strings.HasSuffix(c.ID, "/"+field.Text) || c.At == field.At && c.Tree.Get("kind").String() == string(claim) && c.Tree.Get("metadata", "name").String() == field.Text
	})
}

func (u *Unit) namespaceOf(pod *workload.Pod) string {
	if pod.Owner.Namespace() == "" && u.unit.KnownNamespace() == "" {
		return ""
	}
	return pod.Manifest.Namespace
}

func subjectOf(pod *workload.Pod, container *workload.Container) subject {
	title := "container "
	switch container.Role {
	case workload.Init:
		title = "init container "
	case workload.Step, workload.Sidecar:
		title = string(container.Role) + " "
	default:
	}
	return subject{finding.Subject{Object: pod.Ref, Task: pod.TaskName(), Container: container.OwnName}, pod.Owner, title + container.OwnName, true}
}

// follow checks one reference.
func (u *Unit) follow(r *Report, ref reference) {
	if ref.need == spare || ref.optional {
		return
	}
	targets := u.own.find(ref.id)
	if len(targets) > 0 {
		r.Findings = append(r.Findings, u.checkOrder(ref, targets)...)
	} else if certain := u.certain(); len(certain) > 1 {
		targets = certain[1].find(ref.id)
	}
	if len(targets) > 0 {
		r.Findings = slices.Concat(r.Findings, u.checkKeys(ref, targets), u.checkSubPaths(ref, targets), checkPort(ref, targets), u.checkGateway(ref, targets))
	} else if !u.mayHave(ref.id) {
		u.reportAbsent(r, ref)
	} else if found := absence(ref); ref.kind.holdsData() && !u.unit.View.IsStored(ref.id) && u.lostItsHash(ref, &found) {
		r.Findings = append(r.Findings, found.Doubted(remark("another root has one of that name, and may go to the same cluster")))
	}
}
