package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// VolumeType returns the name of the field that gives a volume its source.
func VolumeType(volume *corev1.Volume) string {
	source := reflect.ValueOf(&volume.VolumeSource).Elem()
	for i := range source.NumField() {
		if !source.Field(i).IsNil() {
			name, _, _ := strings.Cut(source.Type().Field(i).Tag.Get("json"), ",")
			return name
		}
	}
	return "emptyDir"
}

// volumeType is the policy's name for a volume's type.
func (p *Policy) volumeType(volume *corev1.Volume) string {
	switch name := VolumeType(volume); {
	case name == "cephfs":
		return "cephFS"
	case name == "vsphereVolume" && p.isSCC():
		return "vsphere"
	case name == "storageos" && p.isSCC():
		return "storageOS"
	default:
		return name
	}
}

func (p *Policy) allowsVolume(volume *corev1.Volume, name string) bool {
	return listAllows(p.volumes, name) ||
		name != "hostPath" && slices.Contains(p.volumes, everyVolumeButHostPath) ||
		name == "projected" && slices.Contains(p.volumes, "secret") && !slices.ContainsFunc(volume.Projected.Sources, p.isMoreThanToken)
}

// isMoreThanToken is false for the parts of the volume that took the place of the token's Secret.
func (p *Policy) isMoreThanToken(source corev1.VolumeProjection) bool {
	switch {
	case source.ServiceAccountToken != nil:
		return source.ServiceAccountToken.Path != "token" || source.ServiceAccountToken.Audience != ""
	case source.ConfigMap != nil:
		file := map[string]string{"kube-root-ca.crt": "ca.crt"}
		if p.isSCC() {
			file["openshift-service-ca.crt"] = "service-ca.crt"
		}
		want, items := file[source.ConfigMap.Name], source.ConfigMap.Items
		return want == "" || len(items) != 1 || items[0].Key != want || items[0].Path != want
	case source.DownwardAPI != nil:
		return slices.ContainsFunc(source.DownwardAPI.Items, func(item corev1.DownwardAPIVolumeFile) bool {
			return item.Path != "namespace" || item.FieldRef == nil || item.FieldRef.FieldPath != "metadata.namespace"
		})
	}
	return true
}

// refuseVolume takes the path that the server prints, which does not always exist.
func (t *trial) refuseVolume(i int, rule, serverPath, value, text string) {
	t.refuse(nil, rule, Violation{
		Field: "volumes", Path: []string{"spec", "volumes", strconv.Itoa(i)}, Value: value,
		Text: text, Entry: invalidEntry(serverPath, value, text),
	})
}

func (t *trial) checkVolumeType(i int) bool {
	volume := &t.Pod.Spec.Volumes[i]
	name := t.Policy.volumeType(volume)
	if t.Policy.allowsVolume(volume, name) {
		return true
	}
	t.refuseVolume(i, "volumes", fmt.Sprintf("spec.volumes[%d]", i), name, name+" volumes are not allowed to be used")
	return false
}

// lacks reports whether a list of maps is not empty and has no item with that value.
func lacks(list *manifest.Node, key, value string) bool {
	return !list.IsEmpty() && !slices.ContainsFunc(list.Items(), func(item *manifest.Node) bool { return item.Get(key).String() == value })
}

func (t *trial) checkFlexDriver(i int, place string) {
	const rule = "allowedFlexVolumes"
	volume := &t.Pod.Spec.Volumes[i]
	if flex := volume.FlexVolume; flex != nil && t.Policy.allowsVolume(volume, "flexVolume") && lacks(t.Policy.get(rule), "driver", flex.Driver) {
		t.refuseVolume(i, rule, fmt.Sprintf("%s.volumes[%d].driver", place, i), flex.Driver, "Flexvolume driver is not allowed to be used")
	}
}

func (t *trial) checkCSIDriver(i int) {
	const rule = "allowedCSIDrivers"
	if csi := t.Pod.Spec.Volumes[i].CSI; csi != nil && lacks(t.Policy.get(rule), "name", csi.Driver) {
		t.refuseVolume(i, rule, fmt.Sprintf("spec.volumes[%d].csi.driver", i), csi.Driver, "Inline CSI driver is not allowed to be used")
	}
}

func (t *trial) checkHostPath(i int) {
	const rule = "allowedHostPaths"
	volume := &t.Pod.Spec.Volumes[i]
	if volume.HostPath == nil || t.Policy.get(rule).IsEmpty() {
		return
	}
	allowed := false
	for _, item := range t.Policy.get(rule).Items() {
		if HasPathPrefix(volume.HostPath.Path, item.Get("pathPrefix").String()) {
			if !item.Get("readOnly").True() {
				return
			}
			allowed = true
		}
	}
	if !allowed {
		t.refuseVolume(i, rule, fmt.Sprintf("spec.volumes[%d].hostPath.pathPrefix", i), volume.HostPath.Path, "is not allowed to be used")
		return
	}
	for _, c := range t.containers {
		for j, mount := range c.VolumeMounts {
			if mount.Name == volume.Name && !mount.ReadOnly {
				t.refuse(c, rule, Violation{
					Field: "volumeMounts.readOnly", Path: c.Path("volumeMounts", strconv.Itoa(j), "readOnly"), Text: "must be read-only",
					Entry:  invalidEntry(fmt.Sprintf("spec.%s.volumeMounts[%d].readOnly", c.indexed(), j), false, "must be read-only"),
					Remedy: Set, Want: true,
				})
			}
		}
	}
}

// HasPathPrefix reports whether a path is a folder, or lies within it.
func HasPathPrefix(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
