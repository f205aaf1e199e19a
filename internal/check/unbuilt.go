package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// doubtRefusals turns a refusal for want of a grant into a warning where a root that
// did not build holds what may be that grant, or its policy. The cluster may well have it.
func (c *Checker) doubtRefusals(roots, tree []*Root) {
	var lost *unbuilt
	for _, root := range roots {
		for i, found := range root.findings {
			if found.Pod == nil || !found.Pod.Verdict.LacksGrant || found.Rule != finding.Refused || found.Severity != finding.Error {
				continue
			}
			if lost == nil {
				lost = c.readUnbuilt(tree)
			}
			pod := found.Pod.Verdict.Pod
			if note := cmp.Or(lost.grantTo(pod.Namespace, pod.Spec.ServiceAccountName), lost.policyNamedIn(root)); note.Text != "" {
				found.Severity, found.Message = finding.Warning, strings.Replace(found.Message, "will be", "may be", 1)
				found.Because = append(slices.Clip(found.Because), note)
				root.findings[i] = found
			}
		}
	}
}

// unbuilt holds the policies and bindings, as they are written, of the files that only failed roots include.
type unbuilt struct {
	objects []manifest.Object
	seen    map[string]bool
	files   *once.Map[string, []*manifest.Node]
}

func (c *Checker) readUnbuilt(tree []*Root) *unbuilt {
	lost := &unbuilt{seen: map[string]bool{}, files: &c.shared.unbuilt}
	for _, root := range tree {
		for _, object := range root.Objects {
			lost.seen[object.At.File()] = true
		}
	}
	for _, root := range tree {
		if root.Kind == render.Kustomization && len(root.Objects) == 0 {
			lost.read(root.Path, c.repositoryOf(root))
		}
	}
	return lost
}

// includingLists are the fields by which a kustomization takes in objects.
var includingLists = []string{"resources", "bases", "components"}

// read follows a kustomization's entries as far as they lead, and passes over what is broken or outside the repository.
func (u *unbuilt) read(path, repository string) {
	path = settings.Resolved(path)
	if _, inside := settings.Within(repository, path); !inside || u.seen[path] {
		return
	}
	u.seen[path] = true
	if file := fileIn(path, kustomize.FileNames()); file != "" {
		u.read(file, repository)
		return
	}
	isKustomization := slices.Contains(kustomize.FileNames(), filepath.Base(path))
	documents, _ := u.files.Do(path, func() ([]*manifest.Node, error) {
		if isKustomization {
			return documentsNaming(path, includingLists...), nil
		}
		return documentsNaming(path, "RoleBinding", cluster.SCC, cluster.PSP), nil
	})
	for _, document := range documents {
		if !isKustomization {
			u.objects = append(u.objects, manifest.Object{Node: document})
			continue
		}
		for _, list := range includingLists {
			for _, entry := range document.Get(list).Strings() {
				u.read(filepath.Join(filepath.Dir(path), entry), repository)
			}
		}
	}
}

// grantTo finds a binding or an SCC that names a service account. A subject with no namespace gets one in the build.
func (u *unbuilt) grantTo(namespace, account string) manifest.Note {
	for _, object := range u.objects {
		for _, subject := range slices.Concat(object.Get("subjects").Items(), object.Get("users").Items()) {
			bound := strings.HasSuffix(object.Kind(), "RoleBinding") && subject.Get("name").String() == account &&
				slices.Contains([]string{"", namespace}, subject.Get("namespace").String())
			if bound || object.Kind() == cluster.SCC && subject.String() == "system:serviceaccount:"+namespace+":"+account {
				return manifest.Note{At: subject.At, Text: object.Ref() + " may grant it a policy, but is in a root that does not build"}
			}
		}
	}
	return manifest.Note{}
}

// policyNamedIn finds a policy that one of a root's roles names.
func (u *unbuilt) policyNamedIn(root *Root) manifest.Note {
	named := map[string]bool{}
	for _, object := range root.Objects {
		for _, rule := range object.Get("rules").Items() {
			for _, name := range rule.Get("resourceNames").Strings() {
				named[name] = true
			}
		}
	}
	for _, object := range u.objects {
		if kind := object.Kind(); (kind == cluster.SCC || kind == cluster.PSP) && named[object.Name()] {
			return manifest.Note{At: object.Nearest("metadata", "name"), Text: object.Ref() + " may admit it, but is in a root that does not build"}
		}
	}
	return manifest.Note{}
}
