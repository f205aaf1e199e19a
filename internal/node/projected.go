package node

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
)

const defaultFileMode = 0o644

// asProjection returns any of the volumes that the kubelet writes files into as the most general of them, or nil.
func asProjection(source *corev1.VolumeSource) *corev1.ProjectedVolumeSource {
	one := func(mode *int32, projection corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{projection}}
	}
	switch {
	case source.Secret != nil:
		s := source.Secret
		return one(s.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: s.SecretName}, Items: s.Items, Optional: s.Optional,
		}})
	case source.ConfigMap != nil:
		c := source.ConfigMap
		return one(c.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: c.LocalObjectReference, Items: c.Items, Optional: c.Optional,
		}})
	case source.DownwardAPI != nil:
		return one(source.DownwardAPI.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: source.DownwardAPI.Items}})
	}
	return source.Projected
}

// A projector fills one volume.
type projector struct {
	*Volume
	pod         *Pod
	defaultMode *int32
}

func (p *Process) project(volume *Volume, projection *corev1.ProjectedVolumeSource) {
	volume.Kind, volume.ReadOnly, volume.Top = Projected, true, folder(0o777)
	volume.TopWhy = note(volume.At, "the kubelet writes these files as root, and always mounts them read-only")
	volume.Ownership = Ownership{Applies: true, Why: note(volume.At, "fsGroup lets its group read these files")}
	into := projector{Volume: volume, pod: p.Pod, defaultMode: projection.DefaultMode}
	for _, source := range projection.Sources {
		ref := reference{mounted: true, at: volume.At}
		switch {
		case source.Secret != nil:
			ref.kind, ref.name, ref.optional = secretKind, source.Secret.Name, isTrue(source.Secret.Optional)
			into.addKeys(p, ref, source.Secret.Items)
		case source.ConfigMap != nil:
			ref.kind, ref.name, ref.optional = configMapKind, source.ConfigMap.Name, isTrue(source.ConfigMap.Optional)
			into.addKeys(p, ref, source.ConfigMap.Items)
		case source.DownwardAPI != nil:
			for _, item := range source.DownwardAPI.Items {
				text := p.Pod.atRunTime("1")
				if item.FieldRef != nil {
					text = p.Pod.field(item.FieldRef.FieldPath)
				}
				into.add(item.Path, item.Mode, p.Pod.content(text))
			}
		case source.ServiceAccountToken != nil:
			into.addToken(source.ServiceAccountToken.Path)
		default:
			volume.Top.Unlisted = "the files of volume " + volume.Name + " are not known"
		}
	}
}

func (v projector) add(name string, mode *int32, content kernel.Content) {
	file := File{Path: name, Attributes: kernel.Attributes{Kind: image.File, Mode: defaultFileMode, Origin: kernel.FromVolume}, Content: content}
	if mode == nil {
		mode = v.defaultMode
	}
	if mode != nil {
		file.Mode = uint32(*mode) & 0o777
	}
	if content.Unknown {
		file.Content = v.pod.content(v.pod.atRunTime(someText))
	}
	v.Files = append(v.Files, file)
}

func (v projector) addKeys(user *Process, ref reference, items []corev1.KeyToPath) {
	for _, item := range items {
		ref.keys = append(ref.keys, item.Key)
	}
	data := user.lookUp(ref)
	for _, item := range items {
		if content, there := data.values[item.Key]; there || !data.listed {
			content.Unknown = content.Unknown || !there
			v.add(item.Path, item.Mode, content)
		}
	}
	if len(items) > 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(data.values)) {
		v.add(key, nil, data.values[key])
	}
	if !data.listed {
		v.Top.Unlisted = "the keys of " + ref.kind + " " + ref.name + " are not in the input"
		v.addSubPaths()
	}
}

// addSubPaths takes each subPath of a volume whose keys are not known to be one of them.
func (v projector) addSubPaths() {
	for _, container := range slices.Concat(v.pod.Spec.InitContainers, v.pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			there := slices.ContainsFunc(v.Files, func(file File) bool { return file.Path == mount.SubPath })
			if mount.Name == v.Name && mount.SubPath != "" && !there {
				v.add(mount.SubPath, nil, kernel.Content{Unknown: true})
			}
		}
	}
}

// addToken keeps a token private wherever the kubelet knows who may read it.
func (v projector) addToken(name string) {
	v.add(name, nil, kernel.Content{Unknown: true})
	token := &v.Files[len(v.Files)-1]
	uid, shared := v.pod.sharedUser()
	if shared || v.pod.FSGroup != nil {
		token.Mode, token.UID = 0o600, uid
	}
}

// sharedUser returns the runAsUser of all the containers, if they have the same one.
func (p *Pod) sharedUser() (int64, bool) {
	var shared *int64
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		uid := p.security().RunAsUser
		if own := container.SecurityContext; own != nil && own.RunAsUser != nil {
			uid = own.RunAsUser
		}
		if uid == nil || shared != nil && *shared != *uid {
			return 0, false
		}
		shared = uid
	}
	if shared == nil {
		return 0, false
	}
	return *shared, true
}
