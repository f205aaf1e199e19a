package kustomize

import (
	"path"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
)

// The annotations that buildMetadata asks for.
const (
	originAnnotation       = "config.kubernetes.io/origin"
	transformersAnnotation = "alpha.config.kubernetes.io/transformations"
)

// origin is where an object or a transformer comes from. Nil means that none is recorded.
type origin struct {
	Path         string                   `yaml:"path,omitempty"`
	Repo         string                   `yaml:"repo,omitempty"`
	Ref          string                   `yaml:"ref,omitempty"`
	ConfiguredIn string                   `yaml:"configuredIn,omitempty"`
	ConfiguredBy kyaml.ResourceIdentifier `yaml:"configuredBy,omitempty"`
}

func (o *origin) joined(name string) *origin {
	if o == nil {
		return nil
	}
	if file, ok := remote.ParseBase(name); ok { // kustomize takes a file's URL for a repository's too
		return &origin{Repo: file.URL, Ref: file.Ref, Path: path.Join(file.Dir)}
	}
	inner := *o
	inner.Path = path.Join(o.Path, name)
	return &inner
}

func (o *origin) String() string {
	if o == nil {
		return ""
	}
	written, _ := kyaml.Marshal(o) // a struct of strings always marshals
	return string(written)
}

// configuredBy returns the origin of what a generator or transformer at this origin does.
func (o *origin) configuredBy(config manifest.Object) *origin {
	by := &origin{Repo: o.Repo, Ref: o.Ref, ConfiguredIn: o.Path}
	by.ConfiguredBy.APIVersion, by.ConfiguredBy.Kind = config.APIVersion(), config.Kind()
	by.ConfiguredBy.Name, by.ConfiguredBy.Namespace = config.Name(), config.Namespace()
	return by
}

// builtinOrigin returns the origin of what one of the kustomization's own fields does.
func (l *layer) builtinOrigin(kind string) *origin {
	if l.origin == nil {
		return nil
	}
	by := l.origin.joined(l.spec.fileName).configuredBy(manifest.Object{})
	by.ConfiguredBy.APIVersion, by.ConfiguredBy.Kind = builtinAPIVersion, kind
	return by
}

// pluginOrigin returns the origin of what the plugin with this configuration does.
func (r *resource) pluginOrigin() *origin {
	config := manifest.Object{Node: r.node}
	var own origin
	if !r.hasOrigin() || kyaml.Unmarshal([]byte(config.Annotation(originAnnotation)), &own) != nil {
		return nil
	}
	return own.configuredBy(config)
}

func (r *resource) hasOrigin() bool {
	return r.node.Get("metadata", "annotations", originAnnotation) != nil
}

func (r *resource) withOrigin(from *origin) *resource {
	if from == nil {
		return r
	}
	return r.withAnnotation(originAnnotation, from.String())
}

func (r *resource) withAnnotation(key, value string) *resource {
	return r.with(r.node.With(manifest.NewString(value, r.node.At), "metadata", "annotations", key))
}

// recordTransformer notes a transformer on every object, as its origin if it has none.
func (a *assembly) recordTransformer(by *origin) {
	if by == nil {
		return
	}
	item, _ := kyaml.Marshal([]*origin{by})
	for i, r := range a.resources {
		r = r.with(withStringMap(r.node, "annotations", everyKey))
		if r.hasOrigin() {
			earlier := manifest.Object{Node: r.node}.Annotation(transformersAnnotation)
			a.put(i, r.withAnnotation(transformersAnnotation, earlier+string(item)))
		} else {
			a.put(i, r.withOrigin(by))
		}
	}
}
