package render

import (
	"cmp"
	"slices"

	"landfall/internal/manifest"
)

// A Catalog finds the sources and values that releases refer to.
type Catalog struct {
	objects map[[2]string][]manifest.Object // by kind and name
}

// NewCatalog indexes the objects of any number of roots.
func NewCatalog(roots ...[]manifest.Object) *Catalog {
	catalog := &Catalog{objects: map[[2]string][]manifest.Object{}}
	for _, objects := range roots {
		for _, object := range objects {
			if kind := object.Kind(); kind == "ConfigMap" || kind == "Secret" || object.Group() == "source.toolkit.fluxcd.io" {
				key := [2]string{kind, object.Name()}
				catalog.objects[key] = append(catalog.objects[key], object)
			}
		}
	}
	return catalog
}

// find looks in the release's own root, and then in the others if they agree.
// It returns an unknown if there is no one answer.
func (i *installation) find(kind, namespace, name string) (manifest.Object, error) {
	for _, catalog := range []*Catalog{i.own, cmp.Or(i.site.Catalog, &Catalog{})} {
		found := slices.DeleteFunc(slices.Clone(catalog.objects[[2]string{kind, name}]), func(object manifest.Object) bool {
			return object.Namespace() != "" && namespace != "" && object.Namespace() != namespace
		})
		if slices.ContainsFunc(found, func(other manifest.Object) bool {
			return !other.Without("metadata").Equal(found[0].Without("metadata"))
		}) {
			return manifest.Object{}, unknownf("the input has more than one %s %s", kind, name)
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	return manifest.Object{}, absent{unknownf("%s %s is not in the input", kind, name)}
}

// absent marks the unknown of an object that the input lacks.
type absent struct{ error }

func (a absent) Unwrap() error { return a.error }
