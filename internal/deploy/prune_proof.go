package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// passedOverAnnotation lists, as a JSON array of names, the files beside the manifests
// that were seen to give no object while every member was accounted for.
const passedOverAnnotation = "landfall/passed-over.v1"

// unreadFiles returns the files that were passed over, and may have held members until now.
func (p *Plan) unreadFiles() []string {
	var harmless []string
	_ = json.Unmarshal([]byte(metadata(p.set.live, "annotations", passedOverAnnotation)), &harmless) // what cannot be read vouches for no file
	return filter(p.passedOver, func(path string) bool {
		name := filepath.Base(path)
		return p.set.live != nil && !slices.Contains(harmless, name) && !strings.HasPrefix(name, "values")
	})
}

// vetPruning stops a run, before it changes anything, if its input is no sound ground for a delete.
func (p *Plan) vetPruning(ctx context.Context) error {
	if p.set == nil {
		return nil
	}
	p.set.unread = p.unreadFiles()
	counts := func(it *item) bool { return !it.isRecord() && it.stage.rank != definitions }
	continues := slices.ContainsFunc(slices.Concat(p.items, p.skipped), func(it *item) bool {
		return counts(it) && metadata(it.live, "labels", partOfLabel) == p.set.id
	})
	mayReplace := continues || slices.Contains(p.options.PruneAlso, WholeSet)
	if !p.options.Prune || p.set.live == nil || mayReplace && len(p.set.unread) == 0 {
		return nil
	}
	defer func() { p.stale = nil }()
	if err := p.FindStale(ctx); err != nil {
		return err
	}
	doomed := filter(p.stale, func(it *item) bool { return it.Action == Prune && !it.isRecord() })
	switch {
	case len(p.stale) == 0:
		p.set.unread = nil
	case len(doomed) == 0:
	case len(p.set.unread) > 0:
		return manifest.Errorf(manifest.WholeFile(p.set.unread[0]), "this gives no object, and may be what held %s, which would be pruned", doomed[0].Object).
			WithHint("mend it, move it out of the folder, or name the files to apply as PATHs")
	case !slices.ContainsFunc(p.stale, p.hasNewVersion):
		return p.set.errorf("none of this ApplySet's members is rendered, so all of them would be pruned, such as %s", doomed[0].Object).
			WithHint("give each root its own --applyset; to replace the whole set, add --prune-also=%s", WholeSet)
	}
	return nil
}

// hasNewVersion reports whether a member is rendered under another hash.
func (p *Plan) hasNewVersion(old *item) bool {
	return slices.ContainsFunc(p.items, func(it *item) bool {
		return it.address.Collection == old.address.Collection && trimHash(it.address.Name) == trimHash(old.address.Name)
	})
}

// harmlessFiles returns the value of passedOverAnnotation, or "".
func (p *Plan) harmlessFiles() string {
	var names []string
	for _, path := range filter(p.passedOver, func(path string) bool { return !slices.Contains(p.set.unread, path) }) {
		names = append(names, filepath.Base(path))
	}
	if len(names) == 0 {
		return ""
	}
	listed, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(names)))) // strings always encode
	return string(listed)
}

// keepOthers spares what is not landfall's alone.
func (p *Plan) keepOthers(context.Context) error {
	for _, it := range p.stale {
		for _, owner := range it.live.GetOwnerReferences() {
			it.keep(fmt.Sprintf("%s/%s owns it", owner.Kind, owner.Name))
		}
		for _, m := range filter(managersOf(it.live), manager.isDeployer) {
			it.keep(m.name + " deploys it too")
		}
		if keys := foreignKeys(it); len(keys) > 0 {
			it.keep("it holds what was never rendered, and may be the only copy: " + strings.Join(keys, ", "))
		}
		if holdsData(it.kind()) && metadata(it.live, "annotations", helmHook) != "" {
			it.keep("it is a Helm hook, which a chart may render at the first install alone")
		}
	}
	return nil
}

func (m manager) isDeployer() bool {
	return m.subresource == "" && (m.isKubectlApply() && m.name != "kubectl-create" ||
		slices.Contains([]string{"helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller", "kluctl"}, m.name))
}

// foreignKeys returns the keys of a Secret or ConfigMap that landfall did not write. A token's are the cluster's to make again.
func foreignKeys(it *item) (keys []string) {
	if !holdsData(it.kind()) || stringAt(it.live, "type") == "kubernetes.io/service-account-token" {
		return nil
	}
	for _, field := range []string{"data", "binaryData"} {
		keys = append(keys, filter(slices.Sorted(maps.Keys(child(it.live.Object, field))), func(key string) bool { return !wasRendered(it.live, field, key) })...)
	}
	return keys
}

func wasRendered(live *kube.Object, field, key string) bool {
	own, _ := landfallManager(live)
	return child(own.fields, "f:"+field, "f:"+key) != nil
}
