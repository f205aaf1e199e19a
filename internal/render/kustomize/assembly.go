package kustomize

import (
	"errors"
	"maps"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/versions"
)

// assembly is what a kustomization has gathered so far. Once it is complete it
// is shared among builds, and must not change.
type assembly struct {
	version versions.Version // of kustomize

	resources []*resource
	size      int    // of the resources as they were read or generated
	index     *index // nil until it is needed
	config    *config
	vars      []*manifest.Node
	included  map[*kustomization]bool
	deleted   []string // the names of the objects that its own patches removed

	schema            *schema // nil stands for the built-in one
	usedBuiltinSchema bool
	hasCharts         bool

	faults      []error
	unsound     bool
	findings    []finding.Finding
	unchecked   []finding.Unchecked
	differences []versions.Difference
}

func (a *assembly) include(k *kustomization) {
	if a.included == nil {
		a.included = map[*kustomization]bool{}
	}
	a.included[k] = true
}

// add appends what a file or base gave.
func (a *assembly) add(part *assembly, entry *manifest.Node) (err error) {
	a.size += part.size
	if err := CheckTotals(len(a.resources)+len(part.resources), a.size, entry.At); err != nil {
		return err
	}
	for _, r := range part.resources {
		a.put(len(a.resources), r)
	}
	maps.Copy(a.included, part.included)
	a.schema = part.schema
	a.usedBuiltinSchema = a.usedBuiltinSchema || part.usedBuiltinSchema
	a.addRemarks(part)
	a.config, err = a.config.merged(part.config)
	if err != nil {
		return err
	}
	return a.addVars(part.vars)
}

// addRemarks takes over what a part has to say besides its objects.
func (a *assembly) addRemarks(part *assembly) {
	a.hasCharts = a.hasCharts || part.hasCharts
	a.faults, a.unsound = append(a.faults, part.faults...), a.unsound || part.unsound
	a.findings = append(a.findings, part.findings...)
	a.unchecked = append(a.unchecked, part.unchecked...)
	a.differences = append(a.differences, part.differences...)
}

// dropRepeatedRemarks leaves one of each, however many bases share the base that made it.
func (a *assembly) dropRepeatedRemarks() {
	a.findings = once.DropRepeatsBy(a.findings, func(f finding.Finding) manifest.Note { return manifest.Note{At: f.At, Text: f.Message} })
	a.faults = once.DropRepeatsBy(a.faults, error.Error)
	a.unchecked = once.DropRepeats(a.unchecked)
	a.differences = once.DropRepeats(a.differences)
}

// blame names the resource in an error that names no object yet.
func (r *resource) blame(err error) error {
	if fault, ok := errors.AsType[*manifest.Error](err); ok && fault.Object == "" {
		named := *fault
		named.Object = r.ref()
		return &named
	}
	return err
}

func (a *assembly) checkUnique(problem, hint string) error {
	if !a.isStillUnique() {
		if err := a.checkAllUnique(problem, hint); err != nil {
			return err
		}
	}
	x := a.indexed()
	x.wasUnique, x.changed = true, nil
	return nil
}

func (a *assembly) checkAllUnique(problem, hint string) error {
	seen := make(map[id]*resource, len(a.resources))
	for _, r := range a.resources {
		if first := seen[r.id()]; first != nil {
			failure := manifest.Errorf(r.node.At, "%s", problem).WithHint("%s", hint)
			if first.node.At == r.node.At {
				return r.blame(failure.WithHint("two bases include this file; keep one, or give each its own namePrefix or namespace"))
			}
			return r.blame(failure.WithNote(first.node.At, "the other one"))
		}
		seen[r.id()] = r
	}
	return nil
}
