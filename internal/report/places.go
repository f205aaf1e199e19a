package report

import (
	"path/filepath"
	"slices"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/report/page"
)

func (p *printer) rootNames(units []*plan.Unit) []string {
	return once.DropRepeats(each(units, func(unit *plan.Unit) string { return p.Path(unit.Path) }))
}

// localPlace returns where in the repository a code host should show a finding. One
// that lies wholly in a remote chart or base is shown at the file that brings that in.
func localPlace(found check.Finding) manifest.Position {
	places := []manifest.Position{found.At}
	for _, note := range found.Because {
		places = append(places, note.At)
	}
	if found.Pod != nil {
		places = append(places, found.Pod.Workload.Owner.Position())
	}
	if i := slices.IndexFunc(places, func(at manifest.Position) bool { return page.IsLocal(at) && filepath.IsAbs(at.File()) }); i >= 0 {
		return places[i]
	}
	if len(found.Units) == 0 || found.Units[0].Path == render.StdinPath && page.IsLocal(found.At) {
		return found.At
	}
	return found.Units[0].Entry()
}
