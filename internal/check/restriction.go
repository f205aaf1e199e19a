package check

import (
	"errors"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// Flux always builds with kustomize's load restriction lifted, and many set up Argo CD or a
// Makefile so. A root that needs this is therefore built again with its repository as the bound.

const needsRestrictionLifted = "it builds only where kustomize's load restriction is lifted"

// repositoryOf returns the folder that a root's kustomizations may not leave.
func (c *Checker) repositoryOf(root *Root) string {
	if top, ok := settings.Repository(root.Path); ok {
		return top
	}
	if root.Settings != nil {
		return root.Settings.Dir
	}
	if _, ok := settings.Within(c.options.Dir, root.Path); ok {
		return c.options.Dir
	}
	return root.Path
}

// restriction returns kustomize's refusal of a root that builds only with the
// restriction lifted, unless it is known to be lifted where the root is deployed.
func (r *Root) restriction() error {
	isFlux := func(object manifest.Object) bool { return object.Group() == fluxGroup }
	// Flux's own Kustomizations are deployed by Flux, whether or not the tree shows how.
	if r.restricted == nil || len(r.Objects) == 0 || isFlux(r.deployer) || slices.ContainsFunc(r.Objects, isFlux) || r.Flags.LoadRestrictor == settings.NoRestrictions {
		return nil
	}
	return r.restricted
}

func (r *Root) warnOfRestriction() {
	if fault, ok := errors.AsType[*manifest.Error](r.restriction()); ok {
		r.addFindings([]finding.Finding{{
			Rule: finding.BuildFailed, Severity: finding.Warning, At: fault.At,
			Message: needsRestrictionLifted, Label: fault.Message,
			Fix: "move the file in, or include its folder as a base; if you do build with " + settings.NoRestrictions +
				", say so with loadRestrictor in " + settings.Name,
		}})
	}
}
