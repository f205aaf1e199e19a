package check

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
func (c *Checker) doubtRefusals(ctx context.Context, roots, tree []*Root) {
	read := sync.OnceValue(func() unbuilt { return c.readUnbuilt(ctx, tree) })
	for _, root := range roots {
		policy := sync.OnceValue(func() manifest.Note { return read().policyNamedIn(root) })
		for i, found := range root.findings {
			if found.Pod == nil || !found.Pod.Verdict.LacksGrant || found.Rule != finding.Refused || found.Severity != finding.Error {
				continue
			}
			pod := found.Pod.Verdict.Pod
			if note := cmp.Or(read().grantTo(pod.Namespace, pod.Spec.ServiceAccountName), policy()); note.Text != "" {
				found.Severity, found.Message = finding.Warning, strings.Replace(found.Message, "will be", "may be", 1)
				found.Because = append(slices.Clip(found.Because), note)
				root.findings[i] = found
			}
		}
	}
}

// unbuilt holds the policies and bindings, as they are written, of the files that only failed roots include.
type unbuilt []manifest.Object

func (c *Checker) readUnbuilt(ctx context.Context, tree []*Root) unbuilt {
	built := map[string]bool{}
	for _, root := range tree {
		for _, object := range root.Objects {
			built[object.At.File()] = true
		}
	}
	files := once.Each(gather(ctx, tree, func(root *Root) []string {
		if root.Kind != render.Kustomization || len(root.Objects) > 0 {
			return nil
		}
		return c.included(root.Path, c.repositoryOf(root), map[string]bool{})
	}))
	return gather(ctx, files, func(file string) []manifest.Object {
		if built[file] {
			return nil
		}
		return c.written(file, "RoleBinding", cluster.SCC, cluster.PSP)
	})
}

// included follows a kustomization's entries to the files that they lead to. It passes over what is broken or outside the repository.
func (c *Checker) included(path, repository string, seen map[string]bool) (files []string) {
	path = settings.Resolved(path)
	if _, inside := settings.Within(repository, path); !inside || seen[path] {
		return nil
	}
	seen[path] = true
	if file := fileIn(path, kustomize.FileNames()); file != "" {
		return c.included(file, repository, seen)
	}
	if !slices.Contains(kustomize.FileNames(), filepath.Base(path)) {
		return []string{path}
	}
	lists := []string{"resources", "bases", "components"}
	for _, kustomization := range c.written(path, lists...) {
		for _, list := range lists {
			for _, entry := range kustomization.Get(list).Strings() {
				files = append(files, c.included(filepath.Join(filepath.Dir(path), entry), repository, seen)...)
			}
		}
	}
	return files
}

// written returns the documents of a file, if it has one of some words. fix asks again for each cure that it tries.
func (c *Checker) written(path string, words ...string) []manifest.Object {
	objects, _ := c.shared.written.Do(path, func() (objects []manifest.Object, _ error) {
		for _, document := range documentsNaming(path, words...) {
			objects = append(objects, manifest.Object{Node: document})
		}
		return objects, nil
	})
	return objects
}

// grantTo finds a binding or an SCC that names a service account. A subject with no namespace gets one in the build.
func (u unbuilt) grantTo(namespace, account string) manifest.Note {
	for _, object := range u {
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
func (u unbuilt) policyNamedIn(root *Root) manifest.Note {
	named := map[string]bool{}
	for _, object := range root.Objects {
		for _, rule := range object.Get("rules").Items() {
			for _, name := range rule.Get("resourceNames").Strings() {
				named[name] = true
			}
		}
	}
	for _, object := range u {
		if kind := object.Kind(); (kind == cluster.SCC || kind == cluster.PSP) && named[object.Name()] {
			return manifest.Note{At: object.Nearest("metadata", "name"), Text: object.Ref() + " may admit it, but is in a root that does not build"}
		}
	}
	return manifest.Note{}
}
