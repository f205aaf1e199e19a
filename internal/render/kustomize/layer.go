package kustomize

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// location is where a kustomization lies, and what follows from how it was reached.
type location struct {
	dir        string
	restricted bool    // its files must lie under dir
	checkout   string  // the remote repository's folder that dir is in, which its bases may not leave
	origin     *origin // nil unless the root asks for buildMetadata
}

// layer is one kustomization at work in one build.
type layer struct {
	*Builder
	location

	ctx    context.Context
	spec   *kustomization
	parent *layer
	entry  *manifest.Node // the parent's line that names this layer
	depth  int

	generated atomic.Int64 // bytes that its generators have taken from files

	attempt *attempt // at the nearest base, this or an including one, that others may wait for
	// repeating is set below a base that has just failed for another layer. It is done again to word the error for this one.
	repeating bool
}

// assemble adds the kustomization's objects to an assembly, and transforms them
// all. The assembly is empty except for a component.
func (l *layer) assemble(a *assembly) error {
	a.include(l.spec)
	sparing := func(stage func(*assembly) error) func(*assembly) error {
		return func(a *assembly) error { return l.tolerate(a, stage(a), spoils) }
	}
	for _, stage := range []func(*assembly) error{
		l.adoptSchema,
		sparing(func(a *assembly) error { return l.gather(a, l.spec.list("resources", "bases")) }),
		l.configure,
		sparing(l.generate),
		sparing(l.applyComponents),
		sparing(l.transform),
		sparing(l.validate),
		sparing(l.declareVars),
	} {
		if err := l.ctx.Err(); err != nil {
			return err
		}
		if err := stage(a); err != nil && len(a.faults) > 0 {
			return lastFault{err, a.faults}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// gather adds the objects of files and bases, in order.
func (l *layer) gather(a *assembly, entries []*manifest.Node) error {
	start := a.schema
	parts := make([]*assembly, len(entries))
	firstFailure := l.eachEntry(len(entries), func(i int) error {
		part, err := l.load(entries[i], start, false)
		if err == nil {
			parts[i] = part
		}
		return err
	})
	for i, part := range parts {
		// A custom schema holds for all that comes after it, which the side-by-side loads could not know.
		if a.schema != start || part != nil && part.schema != start && a.usedBuiltinSchema {
			var err error
			part, err = l.load(entries[i], a.schema, a.usedBuiltinSchema)
			if err != nil {
				return err
			}
		} else if part == nil {
			return firstFailure
		}
		if len(part.included) > 0 {
			if err := l.checkBasePath(a, entries[i]); err != nil {
				return err
			}
		}
		if err := a.add(part, entries[i]); err != nil {
			return err
		}
	}
	a.dropRepeatedRemarks()
	return a.checkUnique("it is there twice", "remove one, or give it another name or namespace")
}

// load returns the objects of a file or base.
func (l *layer) load(entry *manifest.Node, known *schema, usedBuiltin bool) (*assembly, error) {
	part, err := l.loadWhole(entry, known, usedBuiltin)
	if err != nil {
		part = &assembly{version: l.options.Version, schema: known, usedBuiltinSchema: usedBuiltin}
	}
	return part, l.tolerate(part, err, omits)
}

func (l *layer) loadWhole(entry *manifest.Node, known *schema, usedBuiltin bool) (*assembly, error) {
	where, isFolder, err := l.folder(entry)
	if err != nil {
		return nil, err
	}
	part := &assembly{version: l.options.Version, schema: known, usedBuiltinSchema: usedBuiltin}
	if !isFolder {
		return part, l.loadFile(part, entry)
	}
	base, err := l.enter(where, entry)
	if err != nil {
		return nil, err
	}
	if base.spec.isComponent() {
		return nil, manifest.Errorf(entry.At, "%s is a Component", entry.Text).WithHint("list it under components")
	}
	return base.assembleOnce(part)
}

func (l *layer) loadFile(a *assembly, entry *manifest.Node) error {
	file, err := l.open(entry.String(), entry.At)
	if err != nil {
		return err
	}
	nodes, err := l.resourcesIn(a, file)
	if err != nil {
		return err
	}
	from := l.origin.joined(entry.Text)
	for _, node := range nodes {
		a.resources = append(a.resources, a.newResource(node).withOrigin(from))
		a.size += node.Size()
	}
	return nil
}

// folder returns the place of an entry that names a local or remote folder.
func (l *layer) folder(entry *manifest.Node) (location, bool, error) {
	name := entry.String()
	found, err := l.resolve(l.absolute(name))
	if err != nil {
		return l.remoteFolder(entry)
	}
	if !found.IsDir() || name == "" {
		return location{}, false, nil
	}
	if filepath.IsAbs(name) {
		return location{}, false, manifest.Errorf(entry.At, "a base cannot be an absolute path").WithHint("make it relative to the kustomization")
	}
	if l.checkout != "" && !source.Within(l.checkout, found.Path) {
		return location{}, false, manifest.Errorf(entry.At, "%s lies outside its remote repository", name)
	}
	if err := l.confine(name, found.Path, entry.At); err != nil {
		return location{}, false, err
	}
	return location{dir: found.Path, restricted: l.restricted, checkout: l.checkout, origin: l.origin.joined(name)}, true, nil
}

// enter returns the layer of a base or component.
func (l *layer) enter(where location, entry *manifest.Node) (*layer, error) {
	if outer := l.outerWithin(where.dir); outer != nil {
		return nil, fatal{l.cycle(entry, outer, where.dir)}
	}
	if l.depth >= maxBaseDepth {
		return nil, fatal{manifest.Errorf(entry.At, "bases are nested more than %d deep", maxBaseDepth).WithHint("flatten the tree")}
	}
	spec, err := l.kustomizationIn(where.dir)
	if missing, ok := errors.AsType[missingKustomization](err); ok {
		cause, _ := errors.AsType[*manifest.Error](missing.error)
		return nil, manifest.Errorf(entry.At, "the folder %s has no kustomization.yaml", entry.Text).WithHint("%s", cause.Hint)
	} else if err != nil {
		return nil, err
	}
	return &layer{Builder: l.Builder, location: where, ctx: l.ctx, spec: spec, parent: l, entry: entry, depth: l.depth + 1,
		attempt: l.attempt, repeating: l.repeating}, nil
}

// outerWithin returns this or an including layer that lies in a folder.
func (l *layer) outerWithin(dir string) *layer {
	for ; l != nil; l = l.parent {
		if source.Within(dir, l.dir) {
			return l
		}
	}
	return nil
}

func (l *layer) cycle(entry *manifest.Node, outer *layer, dir string) error {
	if outer.dir != dir {
		return manifest.Errorf(entry.At, "the base %s holds the folder of a kustomization that includes it", entry.Text).
			WithNote(outer.spec.At, "this one lies inside the base").
			WithHint("kustomize takes that for a cycle; move the base into a folder of its own")
	}
	failure := manifest.Errorf(entry.At, "a cycle of bases: %s is already being built", entry.Text).WithHint("remove one of these entries")
	for ; l != outer; l = l.parent {
		failure = failure.WithNote(l.entry.At, "reached through %s", l.entry.Text)
	}
	return failure
}

// chartNamespace is the namespace of a chart that names none: this kustomization's, else the nearest including one's.
func (l *layer) chartNamespace() string {
	for ; l != nil; l = l.parent {
		if namespace := l.spec.Get("namespace").String(); namespace != "" {
			return namespace
		}
	}
	return ""
}

func (l *layer) applyComponents(a *assembly) error {
	for _, entry := range l.spec.list("components") {
		where, isFolder, err := l.folder(entry)
		if err == nil && !isFolder {
			_, err = l.locate(entry.String(), entry.At)
			if err == nil {
				err = manifest.Errorf(entry.At, "%s is a file, and a component is a folder", entry.Text).WithHint("list it under resources")
			}
		}
		if err := cmp.Or(err, l.checkBasePath(a, entry)); err != nil {
			return err
		}
		component, err := l.enter(where, entry)
		if err != nil {
			return err
		}
		if !component.spec.isComponent() {
			return manifest.Errorf(entry.At, "%s is not a Component", entry.Text).
				WithHint(`list it under resources, or give it "kind: Component"`)
		}
		if err := component.assemble(a); err != nil {
			return err
		}
		a.config, err = (*config)(nil).merged(a.config)
		if err != nil {
			return err
		}
	}
	return nil
}
