package node

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/settings"
	"landfall/internal/workload"
)

const settingsHint = "storage in .landfall.yaml can state it"

// claimOf returns a claim's metadata and spec, from the input or the cluster, or nil.
func (p *Pod) claimOf(claim workload.Claim) *manifest.Node {
	if claim.Tree != nil {
		return claim.Tree
	}
	name := p.Workload.Volume(claim.Volume).Get("persistentVolumeClaim", "claimName").String()
	entry, _ := p.node.Cluster.Find(claimKind, p.Workload.Manifest.Namespace, name)
	return entry.Node
}

// boundVolume returns the PersistentVolume that a claim will have, if one is known.
func (n *Node) boundVolume(namespace string, claim *manifest.Node) *manifest.Node {
	if claim == nil {
		return nil
	}
	if name := claim.Get("spec", "volumeName").String(); name != "" {
		entry, _ := n.Cluster.Find("PersistentVolume", "", name)
		return entry.Node
	}
	var free *manifest.Node
	for _, volume := range n.Cluster.List("PersistentVolume", "") {
		reserved := volume.Get("spec", "claimRef")
		switch {
		case reserved.Get("name").String() == claim.Get("metadata", "name").String() && reserved.Get("namespace").String() == namespace:
			return volume.Node
		case reserved == nil && free == nil && n.canBind(claim, volume):
			free = volume.Node
		}
	}
	return free
}

func (n *Node) canBind(claim *manifest.Node, volume cluster.Entry) bool {
	offered := volume.Get("spec", "accessModes").Strings()
	return volume.Get("spec", "storageClassName").String() == n.className(claim) &&
		cluster.Selector(claim.Get("spec", "selector")).Matches(labels.Set(volume.Get("metadata", "labels").StringMap())) &&
		!slices.ContainsFunc(claim.Get("spec", "accessModes").Strings(), func(mode string) bool { return !slices.Contains(offered, mode) })
}

func (n *Node) className(claim *manifest.Node) string {
	if named := claim.Get("spec", "storageClassName"); !named.IsNull() || claim == nil {
		return named.String()
	}
	if legacy := claim.Get("metadata", "annotations", "volume.beta.kubernetes.io/storage-class"); legacy != nil {
		return legacy.String()
	}
	class, _ := n.Cluster.DefaultStorageClass()
	return class.Get("metadata", "name").String()
}

func (p *Process) describeClaim(volume *Volume, claim workload.Claim, source *corev1.VolumeSource) {
	node, tree := p.Pod.node, p.Pod.claimOf(claim)
	volume.Kind, volume.ID = Claim, "claim/"+claim.ID
	name := tree.Get("metadata", "name").String()
	if tree == nil && source.PersistentVolumeClaim != nil {
		name = source.PersistentVolumeClaim.ClaimName
	}
	className := node.className(tree)
	modes := tree.Get("spec", "accessModes").Strings()
	if bound := node.boundVolume(p.Pod.Workload.Manifest.Namespace, tree); bound != nil {
		node.describeExisting(volume, bound.Get("spec"), bound.Get("spec", "accessModes").Strings())
	} else if class, found := node.Cluster.Find("StorageClass", "", className); found && len(class.Rivals) == 0 {
		node.describeProvisioned(volume, class.Object, modes)
	} else {
		describeUnknown(volume, claimDoubt(name, className, tree), modes)
	}
	if tree == nil || tree.Get("spec", "dataSource") != nil || tree.Get("spec", "dataSourceRef") != nil {
		volume.Top.Unlisted = "what claim " + name + " already holds is not known"
	}
	node.applySettings(volume, func(s settings.Storage) bool { return s.Class == "*" })
	node.applySettings(volume, func(s settings.Storage) bool { return s.Class != "" && s.Class == className })
	node.applySettings(volume, func(s settings.Storage) bool {
		return s.Claim != "" && (s.Claim == name || s.Claim == claim.Workspace)
	})
}

func claimDoubt(name, className string, claim *manifest.Node) string {
	switch {
	case claim == nil:
		return "claim " + name + " is not in the input"
	case className == "":
		return "the cluster's default StorageClass is not known"
	}
	return "StorageClass " + className + " is not known"
}

// describeUnknown assumes the commonest storage: a new disk, or a share if many nodes may write it.
func describeUnknown(volume *Volume, doubt string, accessModes []string) {
	volume.Top = folder(0o755)
	volume.Top.Unknown = fmt.Sprintf("%s, so neither is the owner and mode of volume %s; %s", doubt, volume.Name, settingsHint)
	volume.TopWhy = note(volume.At, "%s; a new disk belongs to root, with mode 0755", doubt)
	volume.Ownership = Ownership{Applies: true, Guessed: true, Why: note(volume.At, "%s; fsGroup applies to most disks", doubt)}
	if slices.Contains(accessModes, string(corev1.ReadWriteMany)) {
		volume.Ownership = Ownership{Guessed: true, Why: note(volume.At, "%s; fsGroup does not apply to most ReadWriteMany storage", doubt)}
	}
}

// describeInline describes a source that the pod names itself.
func (n *Node) describeInline(volume *Volume, tree *manifest.Node) {
	volume.Kind = External
	n.describeExisting(volume, tree, []string{string(corev1.ReadWriteOnce)})
	switch host, share := tree.Get("hostPath"), tree.Get("nfs"); {
	case host != nil:
		volume.Kind, volume.ID = HostPath, "host"+path.Join("/", host.Get("path").String())
	case share != nil:
		volume.ID = "nfs/" + share.Get("server").String() + path.Join("/", share.Get("path").String())
	case tree.Get("image") != nil:
		volume.ReadOnly = true
	}
}

// describeExisting describes storage that was there before, from a volume or a PersistentVolume's spec.
func (n *Node) describeExisting(volume *Volume, spec *manifest.Node, accessModes []string) {
	source := sourceOf(spec)
	kind, at := source.Key, source.At
	volume.ReadOnly = volume.ReadOnly || source.Get("readOnly").True()
	volume.Top = folder(0o755)
	volume.Top.Unknown = fmt.Sprintf("the owner and mode of %s volume %s are not known; %s", kind, volume.Name, settingsHint)
	volume.Top.Unlisted = fmt.Sprintf("what %s volume %s already holds is not known", kind, volume.Name)
	volume.TopWhy = note(at, "a %s volume keeps the owner and mode that it has; root and 0755 are the commonest", kind)
	volume.local = kind == "local"
	switch kind {
	case "csi":
		volume.Ownership = n.driverOwnership(source.Get("driver").String(), source.Get("fsType").String() != "", accessModes, at)
	case "hostPath", "nfs", "cephfs", "glusterfs", "azureFile", "image":
		volume.Ownership = Ownership{Why: note(at, "the kubelet never applies fsGroup to a %s volume", kind)}
	default:
		volume.Ownership = Ownership{Applies: true, Why: note(at, "fsGroup applies to a %s volume", kind)}
	}
	if kind == "hostPath" || kind == "local" {
		n.describeHostPath(volume, source)
	}
}

// sourceOf returns the one field of a volume or a PersistentVolume's spec that names its storage.
func sourceOf(spec *manifest.Node) *manifest.Node {
	for _, field := range spec.Fields() {
		if field.Is(manifest.Map) && field.Key != "capacity" && field.Key != "claimRef" && field.Key != "nodeAffinity" {
			return field
		}
	}
	return manifest.NewMap(spec.Position()).Named("unknown")
}

func (n *Node) describeHostPath(volume *Volume, source *manifest.Node) {
	switch corev1.HostPathType(source.Get("type").String()) {
	case corev1.HostPathFile, corev1.HostPathFileOrCreate:
		volume.Top.Kind, volume.Top.Mode = image.File, 0o644
	case corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev:
		volume.Top.Kind, volume.Top.Mode = image.Special, 0o660
	default:
	}
	location := path.Clean(source.Get("path").String())
	n.applySettings(volume, func(s settings.Storage) bool { return s.HostPath != "" && path.Clean(s.HostPath) == location })
}

// applySettings lays the user's own facts over what was worked out.
func (n *Node) applySettings(volume *Volume, matches func(settings.Storage) bool) {
	for _, stated := range n.Storage {
		if !matches(stated) {
			continue
		}
		uid, gid, hasOwner := stated.ParseOwner()
		mode, hasMode := settings.ParseMode(stated.Mode)
		top := &volume.Top
		if hasOwner {
			top.UID, top.GID = uid, gid
		}
		if hasMode {
			top.Mode = mode
		}
		if hasOwner || hasMode {
			top.Unknown, top.Unlisted = "", ""
			volume.TopWhy = note(stated.At, "the top folder is stated to be %d:%d, with mode %04o", top.UID, top.GID, top.Mode)
		}
		if stated.FSGroup != nil {
			volume.Ownership = Ownership{Applies: *stated.FSGroup, Why: note(stated.At, "fsGroup is stated to be %t for this storage", *stated.FSGroup)}
		}
	}
}
