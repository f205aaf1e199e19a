package fix

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/moby/sys/user"
	corev1 "k8s.io/api/core/v1"

	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

const securityContext = "securityContext"

// A target is a problem, with the places in the user's objects that bear on its pod.
type target struct {
	problem
	workload *workload.Pod
	fields   workload.FieldMap
	// container and process are nil for a problem of the whole pod, and process for a refused one.
	container *workload.Container
	process   *node.Process
	// accounts are those of the container's image.
	accounts []user.User
	// ships reports whether the image has anything at a path, or may have.
	ships func(path string) bool
	// entryScript returns the text of the file that the container's command names, if it is a script.
	entryScript func() string
	// canExamine reports whether the image of a container of the pod can be read.
	canExamine func(container string) bool
	// wanted is the user that the container would switch to or give files to, or 0.
	wanted int64
	// proving is true where each cure will be run.
	proving bool
	// baseName returns a name as it is before the unit's kustomization adds its prefix and suffix.
	baseName func(name string) string
	state    *state
}

func (f *fixer) newTarget(ctx context.Context, in *state, p problem) *target {
	p.units = f.sharers(in, p)
	t := &target{problem: p, workload: p.pod.Workload, fields: p.pod.Workload.Fields(), proving: f.Prove != nil, state: in}
	t.baseName = func(name string) string {
		if o, err := f.overlayOf(in.edits, p.units[0]); err == nil {
			return o.baseName(name)
		}
		return name
	}
	for i, container := range t.workload.Containers {
		if container.OwnName == p.Container {
			t.container = &t.workload.Containers[i]
		}
	}
	if t.container != nil && p.pod.OnNode != nil {
		t.process = p.pod.OnNode.Process(t.container.Name)
		t.accounts = accountsOf(ctx, t.process)
	}
	for _, other := range in.views[p.unitPath].byObject[p.object] {
		if other.goal == p.goal && (t.wanted == 0 || other.denial.Operation == finding.OpSetUser) {
			t.wanted = cmp.Or(other.denial.Wanted, t.wanted)
		}
	}
	t.ships = func(path string) bool {
		entry, err := t.process.Image.Lstat(ctx, path)
		return entry != nil || err != nil
	}
	t.entryScript = func() string { return t.process.EntryScript(ctx) }
	t.canExamine = func(name string) bool {
		container := t.workload.Container(name)
		images, err := f.checker.Images(p.units[0])
		if err != nil || container == nil || container.ImageUnknown != "" {
			return false
		}
		platform := images.Platform(t.workload.Manifest.Spec.NodeSelector[corev1.LabelArchStable])
		_, err = images.GetFor(ctx, container.Tree.Get("image").String(), platform)
		return err == nil
	}
	return t
}

func accountsOf(ctx context.Context, process *node.Process) []user.User {
	if process == nil || process.Image == nil {
		return nil
	}
	entry, err := process.Image.Lstat(ctx, "/etc/passwd")
	if err != nil || entry == nil {
		return nil
	}
	text, _ := entry.Read(ctx) // without accounts there are just fewer cures
	accounts, _ := user.ParsePasswd(bytes.NewReader(text))
	return accounts
}

// userOf returns the uid that a container has, or that its manifest asks for if it is refused.
func userOf(pod *check.Pod, container string) (int64, bool) {
	if pod.OnNode != nil {
		if process := pod.OnNode.Process(container); process != nil && process.User.Known {
			return process.User.Value, true
		}
	}
	return userInManifest(pod, container)
}

func userInManifest(pod *check.Pod, container string) (int64, bool) {
	if own := pod.Workload.Container(container); own != nil {
		if uid, ok := own.Tree.Get(securityContext, "runAsUser").Int(); ok {
			return uid, true
		}
	}
	return pod.Workload.Tree.Get("spec", securityContext, "runAsUser").Int()
}

// tree returns the problem's own unit, then all.
func (t *target) tree() []*plan.Unit { return slices.Concat(t.units[:1], t.state.units()) }

func (t *target) cluster() *cluster.View { return t.units[0].View }

// locate finds a node of the pod in the objects of the tree, by its position.
func (t *target) locate(node *manifest.Node) place {
	found := placeOf(node, t.tree())
	if found.found() && found.units[0] == t.units[0] {
		found.units = t.units
	}
	return found
}

// first returns the place of the first field that is in the input.
func (t *target) first(fields ...workload.Field) place {
	for _, field := range fields {
		found := t.locate(field.Anchor)
		if field.InOwner {
			found = place{units: t.units, object: t.owner()}
		}
		for range field.Up {
			found = found.up()
		}
		if found.found() {
			return found.at(field.Path...)
		}
	}
	return place{}
}

// owner returns the pod's owner in the problem's own unit. Units that make the
// very same pod share one, whose Owner is that of the first.
func (t *target) owner() manifest.Object {
	if t.pod.Units[0] != t.units[0] {
		options := workload.Options{Namespace: t.units[0].Namespace}
		for _, object := range t.units[0].Objects {
			if options.Ref(object) == t.workload.Ref {
				return object
			}
		}
	}
	return t.workload.Owner
}

// spec is the place of the pod's own fields.
func (t *target) spec() place { return t.first(t.fields.Spec...) }

// account is the place of the pod's service account.
func (t *target) account() place { return t.first(t.fields.Account) }

// placeOfContainer is the place of a container of a pod, or of what defines it.
func (t *target) placeOfContainer(pod *workload.Pod, c *workload.Container) place {
	if c == nil {
		return place{}
	}
	return t.first(pod.Fields().Containers[c.Name].Own)
}

func (t *target) own() place { return t.placeOfContainer(t.workload, t.container) }

// volumes is the place of the list to which a volume for the container is added.
func (t *target) volumes() place {
	if t.container == nil {
		return t.spec().at("volumes")
	}
	return t.first(t.fields.Containers[t.container.Name].Volumes...)
}

// field returns the place of a path of the pod, as admission names it.
func (t *target) field(path []string) place {
	if existing := t.workload.Tree.Get(path...); t.fields.Assembled && existing != nil {
		return t.locate(existing)
	}
	switch {
	case len(path) > 3 && (path[1] == "containers" || path[1] == "initContainers"):
		name := t.workload.Tree.Get(path[:3]...).Get("name").String()
		return t.placeOfContainer(t.workload, t.workload.Container(name)).at(path[3:]...)
	case len(path) > 3 && path[1] == "volumes":
		return t.volumes().item("name", t.workload.Tree.Get(path[:3]...).Get("name").String()).at(path[3:]...)
	case len(path) > 1 && path[0] == "spec":
		return t.spec().at(path[1:]...)
	}
	return t.first(t.fields.Top).at(path...)
}

// setEnv sets a variable of the container.
func (t *target) setEnv(name, value string) change {
	if existing := t.own().at("env").item("name", name); existing.found() {
		return existing.at("value").set(value)
	}
	return t.own().at("env").add(yamledit.Map{"name", name, "value", value})
}

// addWords adds to a list in the container's securityContext. A step's list
// replaces that of its stepTemplate, so it must then repeat the items.
func (t *target) addWords(path []string, words ...string) []change {
	list := t.own().at(securityContext).at(path...)
	if list.node() == nil {
		words = slices.Concat(t.container.Tree.Get(securityContext).Get(path...).Strings(), words)
	}
	changes := make([]change, len(words))
	for i, word := range words {
		changes[i] = list.add(word)
	}
	return changes
}

func number(id int64) []string { return []string{strconv.FormatInt(id, 10)} }
