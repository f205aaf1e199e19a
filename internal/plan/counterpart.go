package plan

import (
	"cmp"

	"landfall/internal/manifest"
	"landfall/internal/render"
)

// counterparts indexes a plan's objects for those of a later one.
type counterparts map[manifest.ID][]held

type held struct {
	unit   *Unit
	object manifest.Object
}

func (p *Plan) index() counterparts {
	index := counterparts{}
	for _, unit := range p.context {
		if unit.rendering.Unsound || unit.dormant {
			continue
		}
		for _, object := range unit.Objects {
			id := object.ID(cmp.Or(unit.Namespace, "default"))
			index[id] = append(index[id], held{unit, object})
		}
	}
	return index
}

// Counterpart returns the object that a later plan's unit will find in its cluster, if this plan was deployed. It has no Node if there is none.
func (p *Plan) Counterpart(later *Unit, id manifest.ID) manifest.Object {
	p.indexed.Do(func() { p.counterparts = p.index() })
	var inCluster []manifest.Object
	for _, one := range p.counterparts[id] {
		switch unit := one.unit; {
		case unit.Cluster.Name != later.Cluster.Name || unit.Recipe.Certainty == render.Found && unit.Kind == render.Chart:
		case unit.Path == later.Path && unit.By.Name() == later.By.Name() && (!unit.IsLoose() || one.object.At.File() == later.fileOf(id)):
			return one.object
		case unit.Cluster.Name != "":
			inCluster = append(inCluster, one.object)
		}
	}
	if len(inCluster) == 1 {
		return inCluster[0]
	}
	return manifest.Object{}
}

// fileOf returns the file of the one object that has an id. Loose files may be alternatives to each other.
func (u *Unit) fileOf(id manifest.ID) string {
	var files []string
	for _, object := range u.Objects {
		if object.Name() == id.Name && object.ID(u.Namespace) == id {
			files = append(files, object.At.File())
		}
	}
	if len(files) != 1 {
		return ""
	}
	return files[0]
}
