package kustomize

import (
	"landfall/internal/manifest"
)

// transform runs the kustomization's own transformers in kustomize's order, then those under transformers.
func (l *layer) transform(a *assembly) error {
	// whole makes a field that is set into the one entry of its transformer.
	whole := func(field string) []*manifest.Node {
		if value := l.spec.Get(field); !value.IsEmpty() && (!value.IsScalar() || value.Text != "") {
			return []*manifest.Node{value}
		}
		return nil
	}
	specs := a.config.specs
	images := newImageSetter(specs["images"])
	var commonLabels []*manifest.Node
	if whole("labels") != nil || whole("commonLabels") != nil {
		commonLabels = []*manifest.Node{l.spec.Get("commonLabels")} // it runs, and is recorded, even with no labels
	}
	for _, builtin := range []struct {
		kind    string
		entries []*manifest.Node
		run     func(entry *manifest.Node) error
	}{
		{"PatchStrategicMergeTransformer", whole("patchesStrategicMerge"), func(n *manifest.Node) error { return l.applyStrategicPatches(a, n.Items(), n.At) }},
		{"PatchTransformer", l.spec.list("patches"), func(n *manifest.Node) error { return l.applyPatch(a, n) }},
		{"NamespaceTransformer", whole("namespace"), func(n *manifest.Node) error { return a.setNamespace(namespacing{value: n, specs: specs["namespace"]}) }},
		{"PrefixTransformer", whole("namePrefix"), func(n *manifest.Node) error { return a.addAffix(n, prefix, specs["namePrefix"]) }},
		{"SuffixTransformer", whole("nameSuffix"), func(n *manifest.Node) error { return a.addAffix(n, suffix, specs["nameSuffix"]) }},
		{"LabelTransformer", l.spec.list("labels"), a.applyLabels},
		{"LabelTransformer", commonLabels, func(n *manifest.Node) error { return a.addPairs(n, specs["commonLabels"]) }},
		{"AnnotationsTransformer", whole("commonAnnotations"), func(n *manifest.Node) error { return a.addPairs(n, specs["commonAnnotations"]) }},
		{"PatchJson6902Transformer", l.spec.list("patchesJson6902"), func(n *manifest.Node) error { return l.applyJSONPatch(a, n, "patch") }},
		{"ReplicaCountTransformer", l.spec.list("replicas"), func(n *manifest.Node) error { return a.setReplicas(n, specs["replicas"]) }},
		{"ImageTagTransformer", l.spec.list("images", "imageTags"), func(n *manifest.Node) error { return l.setImage(a, images, n) }},
		{"ReplacementTransformer", whole("replacements"), func(n *manifest.Node) error { return l.applyReplacements(a, n) }},
	} {
		for _, entry := range builtin.entries {
			if err := builtin.run(entry); err != nil {
				return err
			}
			a.recordTransformer(l.builtinOrigin(builtin.kind))
		}
	}
	configs, err := l.pluginConfigs(a, "transformers")
	if err != nil {
		return err
	}
	for _, config := range configs {
		if err := l.runTransformer(a, config); err != nil {
			return err
		}
		a.recordTransformer(config.pluginOrigin())
	}
	return nil
}

// validate runs the validators, which may label objects as validated and change nothing else.
func (l *layer) validate(a *assembly) error {
	const label = "validated-by"
	configs, err := l.pluginConfigs(a, "validators")
	if err != nil {
		return err
	}
	unlabelled := func(r *resource) *manifest.Node {
		node := withStringMap(r.node, "labels", func(key string) bool { return key != label })
		return withStringMap(node, "annotations", func(key string) bool { return !isBuildAnnotation(key) })
	}
	for _, config := range configs {
		before := map[id]*manifest.Node{}
		for _, r := range a.resources {
			before[r.id()] = unlabelled(r)
		}
		if err := l.runTransformer(a, config); err != nil {
			return err
		}
		changed := len(before) != len(a.resources)
		for _, r := range a.resources {
			changed = changed || !unlabelled(r).Equal(before[r.id()])
		}
		if changed {
			return config.blame(manifest.Errorf(config.node.At, "the validator changed the objects").WithHint("list it under transformers"))
		}
	}
	return nil
}
