package node

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
)

// VolumeKind says what backs a volume.
type VolumeKind int

// The kinds of volume.
const (
	EmptyDir  VolumeKind = iota
	Projected            // a Secret, ConfigMap, downward API or projection: always read-only
	Claim
	HostPath
	External  // any other source that the pod names itself, such as nfs or csi
	ImageCopy // containerd's copy of an image's VOLUME
	Generated // one file that the kubelet, the runtime or Tekton provides
)

// A Volume describes storage as it is before any pod has used it.
type Volume struct {
	Name string // in the pod; empty for what the pod does not ask for
	Kind VolumeKind
	At   manifest.Position
	// ID is equal for all pods that mount the same storage, and empty for a pod's own.
	ID       string
	ReadOnly bool // at its source, whatever the mounts say

	// Top describes the top folder. Its Unknown and Unlisted fields say what is only a guess.
	Top   kernel.Attributes
	Files []File
	// TopWhy says where the top folder's owner and mode come from.
	TopWhy manifest.Note

	// Ownership says whether the kubelet applies fsGroup.
	Ownership Ownership
	local     bool // fsGroup is applied only if no other pod has it mounted
}

// Ownership is whether a kind of storage takes a pod's fsGroup.
type Ownership struct {
	Applies bool
	Guessed bool
	Why     manifest.Note
}

// A File is something that a volume holds from the start. Its Path is "." in a Generated volume.
type File struct {
	Path string
	kernel.Attributes
	Content kernel.Content
}

// A Mount places a volume in a container.
type Mount struct {
	Path, SubPath string
	ReadOnly      bool
	Volume        *Volume
	At            manifest.Position
	// Implicit marks what every container gets, such as /etc/hosts and the service account's token.
	Implicit bool
}

func folder(mode uint32) kernel.Attributes {
	return kernel.Attributes{Kind: image.Dir, Mode: mode, Origin: kernel.FromVolume}
}

func singleFile(attributes kernel.Attributes, content kernel.Content) *Volume {
	attributes.Kind, attributes.Origin = image.File, kernel.FromSystem
	return &Volume{Kind: Generated, Top: attributes, Files: []File{{Path: ".", Attributes: attributes, Content: content}}}
}

func (p *Process) setMounts() {
	p.ReadOnlyRoot = isTrue(p.security().ReadOnlyRootFilesystem)
	if p.ReadOnlyRoot {
		p.ReadOnlyRootWhy = p.fieldWhy("the root file system is read-only", "readOnlyRootFilesystem")
	}
	for i, mount := range p.Spec.VolumeMounts {
		volume := p.volume(mount.Name)
		if volume == nil {
			continue
		}
		p.Mounts = append(p.Mounts, Mount{
			Path: path.Join("/", mount.MountPath), SubPath: cmp.Or(mount.SubPath, p.expand(mount.SubPathExpr, p.own)),
			ReadOnly: mount.ReadOnly || volume.ReadOnly, Volume: volume, At: p.Container.At("volumeMounts", strconv.Itoa(i)),
			Implicit: mount.Name == admit.TokenVolume,
		})
	}
	if p.Image == nil {
		return
	}
	if script := p.Container.Script; script != nil {
		file := singleFile(kernel.Attributes{Mode: 0o755}, kernel.Content{Data: []byte(script.Text)})
		p.Mounts = append(p.Mounts, Mount{Path: script.Path, ReadOnly: true, Volume: file, At: script.At})
	}
	p.addAccounts()
	p.addImplicitMounts()
	if p.Pod.Runtime.copiesImageVolume {
		for _, dir := range p.imageVolumes() {
			p.Mounts = append(p.Mounts, Mount{Path: dir, Volume: &Volume{Kind: ImageCopy}, At: p.Container.At("image")})
		}
	}
	p.sortMounts()
}

// sortMounts puts each mount after those that it lies in.
func (p *Process) sortMounts() {
	slices.SortStableFunc(p.Mounts, func(a, b Mount) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
}

func (p *Process) mountsAt(target string) bool {
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == target })
}

// imageVolumes returns the image's VOLUMEs that the pod mounts nothing on.
func (p *Process) imageVolumes() []string {
	var dirs []string
	for dir := range p.Image.Config.Volumes {
		dir = path.Join("/", dir)
		if dir != "/" && !p.mountsAt(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *Process) addImplicitMounts() {
	add := func(target string, readOnly bool, volume *Volume) {
		if !p.mountsAt(target) {
			p.Mounts = append(p.Mounts, Mount{Path: target, ReadOnly: readOnly, Volume: volume, Implicit: true})
		}
	}
	file := func(mode uint32, text string) *Volume {
		return singleFile(kernel.Attributes{Mode: mode}, p.Pod.content(p.Pod.atRunTime(text)))
	}
	host := p.Pod.Hostname()
	add("/etc/hosts", false, file(0o644, loopback+"\tlocalhost\n::1\tlocalhost\n"+loopback+"\t"+host+"\n"))
	add("/etc/hostname", p.ReadOnlyRoot, file(0o644, host+"\n"))
	add("/etc/resolv.conf", p.ReadOnlyRoot, file(0o644, "nameserver "+loopback+"\noptions timeout:1 attempts:1\n"))
	add(cmp.Or(p.Spec.TerminationMessagePath, corev1.TerminationMessagePathDefault), false, file(0o666, ""))
}

// content is the reverse of text.
func (p *Pod) content(text string) kernel.Content {
	return kernel.Content{Data: []byte(text), Unknown: placeholder.HasUnknown(text)}
}

// volume returns the pod's volume of that name. The kubelet sets up only those that are mounted.
func (p *Process) volume(name string) *Volume {
	pod := p.Pod
	if at := slices.IndexFunc(pod.Volumes, func(v *Volume) bool { return v.Name == name }); at >= 0 {
		return pod.Volumes[at]
	}
	at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if at < 0 {
		return nil
	}
	tree := pod.Workload.Volume(name)
	volume := &Volume{Name: name, At: cmp.Or(tree.Position(), pod.Workload.At("spec", "volumes"))}
	source := &pod.Spec.Volumes[at].VolumeSource
	if claim := pod.Workload.Claim(name); claim != nil {
		volume.ReadOnly = source.PersistentVolumeClaim != nil && source.PersistentVolumeClaim.ReadOnly
		p.describeClaim(volume, *claim, source)
	} else if projection := asProjection(source); projection != nil {
		p.project(volume, projection)
	} else if source.EmptyDir != nil || *source == (corev1.VolumeSource{}) {
		pod.describeEmptyDir(volume, source.EmptyDir)
	} else {
		pod.node.describeInline(volume, tree)
	}
	pod.Volumes = append(pod.Volumes, volume)
	return volume
}

func (p *Pod) describeEmptyDir(volume *Volume, source *corev1.EmptyDirVolumeSource) {
	volume.Kind, volume.Top = EmptyDir, folder(0o777)
	if source != nil && source.Medium == corev1.StorageMediumMemory {
		volume.Top.Mode |= kernel.ModeSticky
	}
	volume.TopWhy = note(volume.At, "an emptyDir belongs to root, with mode %04o", volume.Top.Mode)
	volume.Ownership = Ownership{Applies: true, Why: note(volume.At, "fsGroup applies to an emptyDir")}
}

// KeepsDataIn reports whether a folder, such as a home, lies on storage that outlives the pod, or has some mounted in it.
// Of the top folder, which is the home of a user with none, only hidden names count.
func (p *Process) KeepsDataIn(folder string) bool {
	prefix := strings.TrimSuffix(folder, "/") + "/"
	if prefix == "/" {
		prefix = "/."
	}
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool {
		lasts := m.Volume.Kind == Claim || m.Volume.Kind == HostPath || m.Volume.Kind == External
		return lasts && !m.ReadOnly && (strings.HasPrefix(m.Path, prefix) || strings.HasPrefix(prefix, m.Path+"/"))
	})
}
