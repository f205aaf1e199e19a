package workload

import (
	"slices"
	"strconv"

	"landfall/internal/manifest"
)

// A Field is a place in the user's objects. It need not exist yet. The zero value is no place.
type Field struct {
	// Anchor is a node that was written, which its position leads back to. If InOwner is set, the top of Pod.Owner is the anchor.
	Anchor  *manifest.Node
	InOwner bool
	// The field is Up levels above the anchor, and from there along Path.
	Up   int
	Path []string
}

func (f Field) at(keys ...string) Field {
	f.Path = slices.Concat(f.Path, keys)
	return f
}

// A FieldMap says where the user writes the fields of a pod. Where it has several places, the first that is in the input counts.
type FieldMap struct {
	// Top holds the pod's metadata.
	Top     Field
	Spec    []Field
	Account Field
	// Containers goes by the name in the pod. It lacks those that a controller adds.
	Containers map[string]ContainerFields
	// Assembled is true if a controller puts the pod together from several objects, and makes mounts of its
	// own. A field that the pod has is then found by its position, and not by its path.
	Assembled bool
}

// ContainerFields has the place of a container, and of the list that takes a new volume for it.
type ContainerFields struct {
	Own     Field
	Volumes []Field
}

// Fields returns the map from the pod's fields to those that the user writes.
func (p *Pod) Fields() FieldMap {
	if p.Partial != nil { // no edit could be shown to work
		return FieldMap{}
	}
	if p.Run != nil {
		return p.fieldsInRun()
	}
	top := Field{InOwner: true, Path: p.TemplatePath}
	spec := top.at("spec")
	fields := FieldMap{Top: top, Spec: []Field{spec}, Account: spec.at("serviceAccountName"), Containers: map[string]ContainerFields{}}
	for _, list := range []string{"initContainers", "containers"} {
		for i, item := range slices.Backward(p.Owner.Get(spec.at(list).Path...).Items()) {
			fields.Containers[item.Get("name").String()] = ContainerFields{spec.at(list, strconv.Itoa(i)), []Field{spec.at("volumes")}}
		}
	}
	return fields
}

// fieldsInRun puts the pod's own fields in the run's pod template, or in the task's if the securityContext comes from there.
func (p *Pod) fieldsInRun() FieldMap {
	run, template := Field{Anchor: p.Run.Tree.Get("kind"), Up: 1}, p.Run.PodTemplatePath
	fields := FieldMap{
		Top: run, Spec: []Field{{Anchor: p.Tree.Get("spec", "securityContext"), Up: 1}, run.at(template...)},
		Account:    run.at(p.Run.AccountPath...),
		Containers: map[string]ContainerFields{}, Assembled: true,
	}
	for _, container := range p.Containers {
		if container.Written == nil || container.Role == Injected {
			continue
		}
		volumes := []Field{{Anchor: container.Written, Up: container.VolumesUp, Path: []string{"volumes"}}}
		if container.VolumesUp == 0 {
			volumes = []Field{fields.Spec[0].at("volumes"), fields.Spec[1].at("volumes")}
		}
		fields.Containers[container.Name] = ContainerFields{Field{Anchor: container.Written}, volumes}
	}
	return fields
}

// Peers returns the pods that run as one whole with this one, itself among them.
func (p *Pod) Peers() []*Pod {
	if p.Run == nil {
		return []*Pod{p}
	}
	return p.Run.Pods
}

// ScratchHome returns a folder that any user of the pod may take for a home.
func (p *Pod) ScratchHome() string {
	if p.Run == nil || p.Run.Home == "" {
		return "/tmp"
	}
	return p.Run.Home
}
