package links

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

const volumeKind kind = "PersistentVolume"

// checkClaim reports a claim that names a volume which does not suit it.
func (u *Unit) checkClaim(one *item) []finding.Finding {
	name := one.Get("spec", "volumeName").String()
	if one.kind != claim || name == "" {
		return nil
	}
	certain := u.certain()
	volumes := certain[len(certain)-1].find(volumeKind.id("", name))
	if len(volumes) == 0 || slices.ContainsFunc(volumes, func(volume *item) bool { return misfitOf(one, volume) == nil }) {
		return nil
	}
	wrong := misfitOf(one, volumes[0])
	found := one.subject().finding(finding.Miswired, wrong.asked.At, "volumeName", "will not be bound: PersistentVolume "+name+" "+wrong.text)
	found.Label, found.Fix = "the volume does not offer this", "make the claim and the volume agree"
	found.Because, found.Symptom = []manifest.Note{note(wrong.offeredAt, "this is what it offers")}, "VolumeMismatch: Cannot bind to requested volume: "+wrong.symptom
	return []finding.Finding{found}
}

type misfit struct {
	asked         *manifest.Node
	offeredAt     manifest.Position
	text, symptom string
}

// misfitOf follows checkVolumeSatisfyClaim, which a volume that names its claim is spared:
// https://github.com/kubernetes/kubernetes/blob/v1.37.2/pkg/controller/volume/persistentvolume/pv_controller.go
func misfitOf(wish, volume *item) *misfit {
	asked, offered := wish.Get("spec"), volume.Get("spec")
	isUnsettled := func(node *manifest.Node) bool { return isOpen(node.Text) || node.Key == "claimRef" }
	if asked.Find(isUnsettled) != nil || offered.Find(isUnsettled) != nil || hasMark(volume.Object, "storage-class") || hasMark(wish.Object, "storage-class") {
		return nil
	}
	size := asked.Get("resources", "requests", "storage")
	wanted, errWanted := resource.ParseQuantity(size.String())
	capacity, errCapacity := resource.ParseQuantity(offered.Get("capacity", "storage").String())
	if cmp.Or(errWanted, errCapacity) == nil && capacity.Cmp(wanted) < 0 {
		return &misfit{size, volume.Nearest("spec", "capacity", "storage"), "is too small", "requested PV is too small"}
	}
	// A claim with no class gets the cluster's default one.
	if class := asked.Get("storageClassName"); !class.IsNull() && class.Text != offered.Get("storageClassName").String() {
		return &misfit{class, volume.Nearest("spec", "storageClassName"), "is of another class", "storageClassName does not match"}
	}
	for _, mode := range asked.Get("accessModes").Items() {
		if !slices.Contains(offered.Get("accessModes").Strings(), mode.Text) {
			return &misfit{mode, volume.Nearest("spec", "accessModes"), "is not " + mode.Text, "incompatible accessMode"}
		}
	}
	return nil
}
