package kustomize

import (
	"strconv"

	"landfall/internal/manifest"
)

// setReplicas follows an entry of replicas.
func (a *assembly) setReplicas(entry *manifest.Node, specs fieldSpecs) error {
	name, found := entry.Get("name").String(), false
	count, _ := entry.Get("count").Int()
	value := manifest.Node{Kind: manifest.Int, Text: strconv.FormatInt(count, 10), At: entry.Nearest("count")}
	s := setter{blank: &value, set: func(e *edit, field *manifest.Node) (*manifest.Node, error) { return e.assignScalar(field, value) }}
	err := a.updateNamed(name, func(r *resource) (_ *resource, err error) {
		for _, spec := range specs {
			if r.anyID(func(had id) bool { return had.name == name && spec.selects(had.gvk) }) {
				found = true
				r, err = s.apply(r, spec)
				if err != nil {
					return nil, err
				}
			}
		}
		return r, nil
	})
	if err != nil || found || a.mayBeHidden(entry.At) {
		return err
	}
	var names []string
	for _, r := range a.resources {
		for _, spec := range specs {
			if spec.selects(r.gvk) {
				names = append(names, r.original().name)
			}
		}
	}
	return manifest.Errorf(entry.Nearest("name"), "nothing named %s has replicas", name).
		WithHint("name a Deployment, StatefulSet, ReplicaSet or ReplicationController, or use a patch").Suggest(name, names)
}
