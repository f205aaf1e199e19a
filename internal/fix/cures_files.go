package fix

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/fix/yamledit"
	"landfall/internal/node"
)

// fileCures lists what might let the container at a file.
func (t *target) fileCures() []cure {
	d := t.denial
	if d.Obstacle == nil || t.process == nil {
		return nil
	}
	cures := slices.Concat(t.moveHome(), t.scratchFolder())
	if d.Errno == finding.EROFS {
		if d.Volume == "" {
			cures = append(cures, cure{
				text: "set readOnlyRootFilesystem to false", cost: costWritableRoot,
				changes: []change{t.own().at(securityContext, "readOnlyRootFilesystem").set(false)},
			})
		}
		return cures
	}
	if d.Volume == "" && (d.Operation == finding.OpEnter || d.Operation == finding.OpRead) && within(t.process.Dir, d.Obstacle.Path) {
		cures = append(cures, t.startAtTop())
	}
	readable := func(mode uint32) uint32 { return mode | mode&0o500>>3 | mode&0o500>>6 }
	return slices.Concat(cures, t.joinGroup(), t.volumeGroup(), t.mountParent(), t.asOwner(), t.projectedMode(readable))
}

// moveHome gives a writable home to a program that keeps its settings there.
func (t *target) moveHome() []cure {
	home, _ := t.process.Getenv("HOME")
	home = cmp.Or(home, "/")
	rest, inHome := strings.CutPrefix(t.denial.Path, strings.TrimSuffix(home, "/")+"/")
	reads := t.denial.Operation == finding.OpRead || t.denial.Operation == finding.OpEnter || t.denial.Operation == finding.OpExecute
	if t.denial.Path != home && (!inHome || !strings.HasPrefix(rest, ".")) || reads || t.denial.Volume != "" {
		return nil
	}
	home = t.workload.ScratchHome()
	return []cure{{text: "set HOME to %s", items: []string{home}, cost: costSetting, changes: []change{t.setEnv("HOME", home)}}}
}

// scratchFolder mounts an emptyDir where it hides nothing: on an empty folder
// of the image, or on one that is yet to be made. It never replaces a volume.
func (t *target) scratchFolder() []cure {
	d := t.denial
	if d.Volume != "" || !d.Obstacle.Folder || d.Operation != finding.OpCreate && d.Operation != finding.OpWrite {
		return nil
	}
	folder := d.Obstacle.Path
	if d.Obstacle.ShipsFiles || folder == "/" {
		child, deeper, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(d.Path, folder), "/"), "/")
		folder = path.Join(folder, child)
		if child == "" || deeper == "" && !d.MakesFolder || t.ships(folder) {
			return nil
		}
	}
	if top, _, _ := strings.Cut(folder[1:], "/"); top == "proc" || top == "sys" {
		return nil // a write there is meant for the kernel
	}
	name := t.volumeName(folder)
	return []cure{{text: "mount an emptyDir on %s", items: []string{folder}, cost: costScratch, changes: []change{
		t.own().at("volumeMounts").add(yamledit.Map{"name", name, "mountPath", folder}),
		t.volumes().add(yamledit.Map{"name", name, "emptyDir", yamledit.Map{}}),
	}}}
}

// volumeName returns a free name for the volume at a folder, such as var-cache-nginx.
func (t *target) volumeName(folder string) string {
	const longest = 58
	base := slug(folder)
	base = cmp.Or(strings.Trim(base[max(0, len(base)-longest):], "-"), "scratch")
	return freeName(base, func(name string) bool { return t.workload.Volume(name) != nil })
}

// freeName returns the first of base, base-2, base-3 and so on that is not taken.
func freeName(base string, taken func(name string) bool) string {
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

// slug turns text into the letters, digits and dashes that any name may hold.
func slug(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}

func (t *target) joinGroup() []cure {
	gid := t.denial.Obstacle.GID
	if gid == 0 || t.denial.Obstacle.Mode&0o070 == 0 {
		return nil
	}
	return []cure{{
		text: "add group %s to supplementalGroups", items: number(gid), cost: costGroup + 1,
		changes: []change{t.spec().at(securityContext, "supplementalGroups").add(gid)},
	}}
}

// volumeGroup has the kubelet give the pod's volumes to the container's group, on every start.
func (t *target) volumeGroup() []cure {
	context := t.spec().at(securityContext)
	switch gid := cmp.Or(t.denial.GID, t.denial.UID); {
	case t.denial.Volume == "":
	case t.pod.OnNode.FSGroup != nil && context.node().Get("fsGroupChangePolicy").String() == "OnRootMismatch":
		return []cure{{text: "remove fsGroupChangePolicy", cost: costGroup, changes: []change{context.at("fsGroupChangePolicy").unset()}}}
	case t.pod.OnNode.FSGroup == nil && gid != 0:
		c := cure{text: "set fsGroup to %s", items: number(gid), cost: costGroup, changes: []change{context.at("fsGroup").set(gid)}}
		if mount := t.mount(); mount != nil && mount.Volume.Kind == node.Projected && len(t.workload.Claims) > 0 {
			c.cost = costFileMode + 1 // it would change every file on the claims too
		}
		return []cure{c}
	}
	return nil
}

// keepModes stops the kubelet from opening a claim's private files to the group at each start.
func (t *target) keepModes() []cure {
	if t.pod.OnNode.FSGroup == nil || t.workload.Claim(t.denial.Volume) == nil {
		return nil
	}
	return []cure{{
		text: "set fsGroupChangePolicy to OnRootMismatch", cost: costSetting,
		changes: []change{t.spec().at(securityContext, "fsGroupChangePolicy").set("OnRootMismatch")},
	}}
}

// mount returns the mount that holds the denied path, or nil.
func (t *target) mount() *node.Mount {
	for i, mount := range t.process.Mounts {
		if mount.Path == t.denial.MountPath && !mount.Implicit {
			return &t.process.Mounts[i]
		}
	}
	return nil
}

// projectedMode changes the mode of the files of a Secret or ConfigMap volume.
func (t *target) projectedMode(wanted func(mode uint32) uint32) []cure {
	d, mount := t.denial, t.mount()
	if mount == nil || mount.Volume.Kind != node.Projected || d.Obstacle == nil || d.Obstacle.Folder {
		return nil
	}
	for _, kind := range []string{"secret", "configMap", "projected", "downwardAPI"} {
		source := t.locate(t.workload.Volume(d.Volume).Get(kind))
		if !t.fields.Assembled {
			source = t.volumes().item("name", d.Volume).at(kind)
		}
		if source.node() == nil {
			continue
		}
		field := source.at("defaultMode")
		if item := source.at("items").item("path", cmp.Or(mount.SubPath, strings.TrimPrefix(d.Obstacle.Path, mount.Path+"/"))); item.node().Get("mode") != nil {
			field = item.at("mode")
		}
		mode := wanted(d.Obstacle.Mode & 0o777)
		return []cure{{
			text: "give the files of volume %s mode " + fmt.Sprintf("%#o", mode), items: []string{d.Volume}, cost: costFileMode,
			changes: []change{field.set(yamledit.Octal(mode))},
		}}
	}
	return nil
}

// mountParent cures a folder that the runtime makes, as root, to hold a deeper
// mount. As a subPath of its own, at the same place in the volume, the kubelet
// makes it first, with the mode of the volume's top.
func (t *target) mountParent() []cure {
	folder, mount := t.denial.Obstacle.Path, t.mount()
	if mount == nil || t.fields.Assembled || folder == mount.Path || !within(folder, mount.Path) ||
		!slices.ContainsFunc(t.process.Mounts, func(other node.Mount) bool { return within(other.Path, folder) }) {
		return nil
	}
	subPath := path.Join(mount.SubPath, strings.TrimPrefix(folder, mount.Path+"/"))
	return []cure{{text: "mount %s as a subPath of its volume", items: []string{folder}, cost: costGroup, changes: []change{
		t.own().at("volumeMounts").add(yamledit.Map{"name", t.denial.Volume, "mountPath", folder, "subPath", subPath}),
	}}}
}

// useSubfolder points a program that must own its folder at one that it makes
// itself, by the variable that names the folder. It answers only an error: where
// the program may have run before, its data would be left behind.
func (t *target) useSubfolder() []cure {
	var cures []cure
	for _, variable := range t.process.Env {
		if t.severity == finding.Error && t.denial.Path == t.denial.MountPath && path.Clean(variable.Value) == t.denial.Path && variable.Name != "HOME" {
			folder := path.Join(t.denial.Path, slug(variable.Name))
			cures = append(cures, cure{
				text: "set %s", items: []string{variable.Name + " to " + folder}, cost: costGroup,
				changes: []change{t.setEnv(variable.Name, folder)},
			})
		}
	}
	return cures
}

// within reports whether a path of a container is a folder or lies under it.
func within(name, folder string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(folder), "/")+"/")
}
