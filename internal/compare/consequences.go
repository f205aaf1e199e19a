package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// An Effect is a kind of consequence.
type Effect string

// The effects.
const (
	DataLost  Effect = "data"
	Deleted   Effect = "deleted"
	LeftOver  Effect = "left"
	Recreated Effect = "recreated"
	Stopped   Effect = "stopped"
	Restarted Effect = "restarted"
	Image     Effect = "image"
	Rights    Effect = "rights"
)

// Effects returns them all, the gravest first.
func Effects() []Effect {
	return []Effect{DataLost, Deleted, LeftOver, Recreated, Stopped, Restarted, Image, Rights}
}

// A Consequence is something that a change makes happen in a cluster, with all the places that it reaches.
type Consequence struct {
	Kind   Effect
	Text   string
	Places []Place
}

// consequences goes by what change has found.
func (d *differ) consequences(after *side) []Consequence {
	var all []Consequence
	add := func(kind Effect, texts ...string) {
		for _, text := range texts {
			if text != "" {
				all = append(all, Consequence{Kind: kind, Text: text})
			}
		}
	}
	if d.now.Node == nil {
		fate := fateOf(d.was, after)
		add(fate.effect, fate.why)
		if data := dataOf(d.was.Object); data != "" && fate.effect == Deleted {
			add(DataLost, data)
		} else if data != "" && d.was.unit.By.Node == nil {
			add(DataLost, "if it is deleted, "+data)
		}
		return all
	}
	if d.was.Node != nil {
		add(d.rollout())
		add(Image, d.images()...)
	}
	add(Rights, rightsChanges(d.was.Object, d.now.Object)...)
	return all
}

// dataOf says what goes with an object that is deleted.
func dataOf(object manifest.Object) string {
	switch {
	case object.Is("", "Namespace"):
		return "everything in the namespace goes with it"
	case object.Is("", "PersistentVolumeClaim"):
		return "its volume goes too, unless it is retained"
	case object.Is("", "PersistentVolume") && object.Get("spec", "persistentVolumeReclaimPolicy").String() == "Delete":
		return "its data goes with it"
	case object.Kind() == crdKind:
		return fmt.Sprintf("every %s in the cluster goes with it", object.Get("spec", "names", "kind"))
	case object.Is("apps", "StatefulSet") && object.Get("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted").String() == "Delete":
		return "its claims go with it"
	}
	return ""
}

// rollout says what becomes of a workload's running pods.
func (d *differ) rollout() (Effect, string) {
	if d.now.Is("batch", "Job") && slices.ContainsFunc(d.found, isInTemplate) {
		return Recreated, jobRunsAgain
	}
	if !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Rollout", "DeploymentConfig"}, d.now.id.Kind) {
		return "", ""
	}
	was, now := d.was.Get("spec", "replicas").String(), d.now.Get("spec", "replicas").String()
	if now == "0" && was != "0" {
		return Stopped, "its replicas go from " + cmp.Or(was, "1") + " to 0"
	}
	if now == "0" || d.now.Get("spec", "paused").True() || d.now.Get("spec", "updateStrategy", "type").String() == "OnDelete" {
		return "", ""
	}
	var causes []string
	for _, found := range d.found {
		if isInTemplate(found) {
			causes = append(causes, d.restartCause(found))
		}
	}
	if causes == nil {
		return "", ""
	}
	return Restarted, "for its " + briefly(once.DropRepeats(causes))
}

const jobRunsAgain = "a Job's template cannot be changed, so it runs again if it is made anew"

func isInTemplate(found difference) bool {
	return len(found.path) > 2 && found.path[0] == "spec" && found.path[1] == "template"
}

func (d *differ) restartCause(found difference) string {
	path := found.path[2:]
	switch {
	case isChecksum(found), d.renames[[2]string{found.was.String(), found.now.String()}]:
		return "configuration"
	case len(path) > 3 && strings.HasSuffix(strings.ToLower(path[1]), "containers"):
		return path[3]
	}
	return path[min(1, len(path)-1)]
}

func (d *differ) images() (texts []string) {
	for _, found := range d.found {
		n := len(found.path)
		if n < 3 || found.path[n-1] != "image" || !strings.HasPrefix(found.path[n-2], "[") || !found.was.IsScalar() || !found.now.IsScalar() {
			continue
		}
		texts = append(texts, imageChange(d.text(found.was, false), d.text(found.now, false)))
	}
	return once.DropRepeats(texts)
}

// imageChange leaves out what the two references share, and the digests where the tags differ.
func imageChange(was, now string) string {
	oldName, _, _ := strings.Cut(was, "@")
	newName, _, _ := strings.Cut(now, "@")
	if oldName == newName {
		return newName + " has another digest"
	}
	if i := strings.LastIndexByte(oldName, ':'); i > strings.LastIndexByte(oldName, '/') {
		newName = strings.TrimPrefix(newName, oldName[:i+1])
	}
	return oldName + " → " + newName
}

// withRecreations adds the objects whose update the API server would refuse.
func withRecreations(all []Consequence, result *check.Result) []Consequence {
	for _, found := range slices.Concat(result.Findings, result.Accepted) {
		if found.Rule != finding.Immutable {
			continue
		}
		all = slices.DeleteFunc(all, func(c Consequence) bool { return c.Text == jobRunsAgain && c.Places[0].Object == found.Object })
		consequence := Consequence{Kind: Recreated, Text: found.Message}
		for _, unit := range found.Units {
			consequence.Places = append(consequence.Places, Place{unit, found.Object})
		}
		all = append(all, consequence)
	}
	return all
}
