package tekton

import (
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// maxSubstituted bounds the bytes that parameters may add to one run. A value
// can be repeated at each level, so a small file could otherwise ask for gigabytes.
const maxSubstituted = 64 << 20

// A budget counts the bytes that substitution has added.
type budget struct{ spent int }

func (b *budget) spend(n int) bool {
	b.spent += n
	return !b.exhausted()
}

func (b *budget) exhausted() bool { return b.spent > maxSubstituted }

// Runs, tasks and matrices multiply, so the pods of one input are bounded too.
const (
	maxContainers = 25_000
	maxFields     = 2_000_000
	maxPodText    = 256 << 20
)

// An output counts what the runs of one input have expanded to.
type output struct{ containers, fields, text int }

func (o *output) add(tree *manifest.Node, containers ...workload.Container) {
	o.containers += len(containers)
	o.fields += tree.Count()
	o.text += tree.Size()
	for _, container := range containers {
		if container.Script != nil {
			o.text += len(container.Script.Text)
		}
	}
}

// excess returns an error once a limit has been passed.
func (o *output) excess(at manifest.Position) error {
	if o.containers <= maxContainers && o.fields <= maxFields && o.text <= maxPodText {
		return nil
	}
	return unread(at, "the runs of this root expand to more than %d containers, %d fields or %d MiB; check them in parts",
		maxContainers, maxFields, maxPodText>>20)
}
