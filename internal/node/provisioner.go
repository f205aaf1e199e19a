package node

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// A provisioner is what is known of the volumes that one kind of storage makes.
type provisioner struct {
	names []string // each is the whole name or its end, since operators put a namespace in front
	mode  uint32   // of a new volume's top folder, which belongs to root
	// modeParameter is the parameter of the StorageClass that replaces mode.
	modeParameter string
	// disk is true of a formatted block device, which has a file system type.
	disk bool
	// policy is the driver's usual fsGroupPolicy. The cluster's CSIDriver object goes before it.
	policy storagev1.FSGroupPolicy
}

// provisioners lists common storage. EFS and SMB are left out on purpose: they map
// every client to one owner, so that the modes of files do not decide who may write.
func provisioners() []provisioner {
	const (
		always = storagev1.FileFSGroupPolicy
		never  = storagev1.NoneFSGroupPolicy
		usual  = storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy
	)
	return []provisioner{
		{mode: 0o755, disk: true, policy: usual, names: []string{
			"pd.csi.storage.gke.io", "kubernetes.io/gce-pd", "ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs",
			"disk.csi.azure.com", "kubernetes.io/azure-disk", "cinder.csi.openstack.org", "kubernetes.io/cinder",
			"csi.vsphere.vmware.com", "kubernetes.io/vsphere-volume", "rbd.csi.ceph.com", "kubernetes.io/rbd",
			"dobs.csi.digitalocean.com", "csi.hetzner.cloud", "linodebs.csi.linode.com", "driver.longhorn.io",
			"topolvm.io", "vpc.block.csi.ibm.io", "ibm.io/ibmc-block", "blockvolume.csi.oraclecloud.com",
		}},
		{mode: 0o777, policy: never, names: []string{
			"rancher.io/local-path", "k8s.io/minikube-hostpath", "docker.io/hostpath", "microk8s.io/hostpath", "nfs-subdir-external-provisioner",
		}},
		{mode: 0o755, modeParameter: "mountPermissions", policy: always, names: []string{"nfs.csi.k8s.io"}},
		{mode: 0o755, policy: never, names: []string{"filestore.csi.storage.gke.io", "ibm.io/ibmc-file"}},
	}
}

func provisionerNamed(name string) (provisioner, bool) {
	for _, known := range provisioners() {
		if slices.ContainsFunc(known.names, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			return known, true
		}
	}
	return provisioner{}, false
}

// describeProvisioned describes the new volume that a StorageClass makes for a claim.
func (n *Node) describeProvisioned(volume *Volume, class manifest.Object, accessModes []string) {
	name, parameters := class.Get("provisioner"), class.Get("parameters")
	known, isKnown := provisionerNamed(name.String())
	fsType := cmp.Or(parameters.Get("csi.storage.k8s.io/fstype").String(), parameters.Get("fsType").String(), parameters.Get("fstype").String())
	switch {
	case known.disk && slices.Contains(accessModes, string(corev1.ReadWriteMany)): // then it is served as a share
		describeUnknown(volume, "what "+name.String()+" makes of a ReadWriteMany claim is not known", accessModes)
	case isKnown:
		volume.Top = folder(known.mode)
		volume.TopWhy = note(name.At, "a new volume of %s belongs to root, with mode %04o", name.String(), known.mode)
		if mode, ok := settings.ParseMode(parameters.Get(known.modeParameter).String()); ok && mode != 0 {
			volume.Top.Mode = mode
			volume.TopWhy = note(parameters.Nearest(known.modeParameter), "a new volume belongs to root, with mode %04o", mode)
		}
		if known.disk && (fsType == "" || strings.HasPrefix(fsType, "ext")) {
			volume.Files = []File{{Path: "lost+found", Attributes: folder(0o700)}}
		}
	default:
		describeUnknown(volume, "provisioner "+name.String()+" is not known", accessModes)
	}
	volume.Ownership = n.driverOwnership(name.String(), fsType != "" || known.disk, accessModes, name.Position())
	if !isKnown && fsType == "" && !volume.Ownership.Applies && !slices.Contains(accessModes, string(corev1.ReadWriteMany)) && !n.neverOwns(name.String()) {
		// Most drivers of disks have a file system type of their own.
		volume.Ownership = Ownership{Applies: true, Guessed: true, Why: note(name.Position(), "provisioner %s is not known; fsGroup applies to most disks", name.String())}
	}
}

func (n *Node) neverOwns(driver string) bool {
	object, _ := n.Cluster.Find("CSIDriver", "", driver)
	return object.Get("spec", "fsGroupPolicy").String() == string(storagev1.NoneFSGroupPolicy)
}

// driverOwnership is the kubelet's supportsFSGroup for a CSI volume.
func (n *Node) driverOwnership(driver string, hasFSType bool, accessModes []string, at manifest.Position) Ownership {
	known, isKnown := provisionerNamed(driver)
	policy := known.policy
	object, declared := n.Cluster.Find("CSIDriver", "", driver)
	if declared {
		policy = storagev1.FSGroupPolicy(object.Get("spec", "fsGroupPolicy").String())
		at = cmp.Or(object.Nearest("spec", "fsGroupPolicy"), at)
	}
	ownership := Ownership{Guessed: !declared && !isKnown}
	exclusive := slices.Contains(accessModes, string(corev1.ReadWriteOnce)) ||
		slices.Contains(accessModes, string(corev1.ReadWriteOncePod)) && n.Cluster.Kubernetes >= 35
	switch {
	case policy == storagev1.NoneFSGroupPolicy:
		ownership.Why = note(at, "fsGroup is not applied to volumes of %s", driver)
	case policy == storagev1.FileFSGroupPolicy || exclusive && hasFSType:
		ownership.Applies, ownership.Why = true, note(at, "fsGroup is applied to this volume of %s", driver)
	default:
		ownership.Why = note(at, "%s applies fsGroup only to a ReadWriteOnce volume with a file system type", driver)
	}
	return ownership
}
