package fix

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/workload"
)

// skipEntryScript starts the program itself, where the image's entry script does nothing but make its account.
func (t *target) skipEntryScript() []cure {
	if t.process.Image == nil || len(t.process.Spec.Command) > 0 || t.denial.UID == 0 || t.fields.Assembled {
		return nil
	}
	entry := t.process.Image.Config.Entrypoint
	if len(entry) != 1 || len(t.process.Argv) < 2 || !onlyMakesAccounts(t.entryScript()) {
		return nil
	}
	c := cure{text: "set command, to skip %s, which only makes accounts", items: entry, cost: costSkipScript}
	words := t.process.Image.Config.Cmd
	if args := t.own().at("args"); len(t.process.Spec.Args) > 0 {
		words, c.changes = t.process.Spec.Args, []change{args.unset()}
	}
	var command yamledit.Words
	for _, word := range words {
		command = append(command, word)
	}
	c.changes = append(c.changes, t.own().at("command").set(command))
	return []cure{c}
}

// onlyMakesAccounts reports whether a script changes accounts and owners, sets no variable for what follows, and runs its arguments.
func onlyMakesAccounts(script string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	makes := false
	for part := range syntax.Preorder(file) {
		call, isCall := part.(*syntax.CallExpr)
		if _, declares := part.(*syntax.DeclClause); declares {
			return false
		}
		if redirect, ok := part.(*syntax.Redirect); ok && redirect.Op != syntax.DplOut && redirect.Word.Lit() != "/dev/null" {
			return false
		}
		if !isCall || len(call.Args) == 0 {
			continue
		}
		switch name := path.Base(call.Args[0].Lit()); name {
		case "addgroup", "adduser", "groupadd", "useradd", "groupmod", "usermod":
			makes = true
		case "set", "grep", "getent", "id", "test", "[", "echo", "true", ":", "chown":
		default:
			if name != "exec" || len(call.Args) != 2 || script[call.Args[1].Pos().Offset():call.Args[1].End().Offset()] != `"$@"` {
				return false
			}
		}
	}
	return makes
}

// switchOffOwnerChange turns off a chart's init container that is root in order to change a volume's owner, which fsGroup can do.
func (t *target) switchOffOwnerChange() []cure {
	var cures []cure
	for i, container := range t.workload.Containers {
		uid, known := userOf(t.pod, container.Name)
		if container.Role != workload.Init || known && uid != 0 || t.process != nil && t.container.Name != container.Name {
			continue
		}
		words := strings.Join(slices.Concat([]string{container.Name}, container.Tree.Get("command").Strings(), container.Tree.Get("args").Strings()), " ")
		if own := t.placeOfContainer(t.workload, &t.workload.Containers[i]); own.found() && own.chartOf() != nil && mentions(words, "chown", "chmod", "chgrp", "permission") {
			cures = append(cures, cure{
				text: "turn off init container %s", items: []string{container.Name}, cost: costSwitchOff,
				changes: []change{{own, switchOff, container.Name}},
			})
		}
	}
	return cures
}

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return resembles(text, word) })
}

// mountFileByFile keeps a Secret's or ConfigMap's files where they are, and uncovers the image's own beside them.
func (t *target) mountFileByFile() []cure {
	i := slices.IndexFunc(t.process.Mounts, func(m node.Mount) bool { return m.At.Known() && m.At.Compare(t.At) == 0 })
	if i < 0 || t.fields.Assembled {
		return nil
	}
	mount, list := t.process.Mounts[i], t.own().at("volumeMounts")
	index := slices.IndexFunc(list.node().Items(), func(item *manifest.Node) bool { return path.Join("/", item.Get("mountPath").String()) == mount.Path })
	if volume := mount.Volume; index < 0 || volume.Kind != node.Projected || volume.Top.Unlisted != "" || len(volume.Files) == 0 || mount.SubPath != "" {
		return nil
	}
	c := cure{text: "mount each file of volume %s by subPath; a change then needs a new pod", items: []string{mount.Volume.Name}, cost: costFileMode}
	for n, file := range mount.Volume.Files {
		if written, target := list.at(strconv.Itoa(index)), path.Join(mount.Path, file.Path); n == 0 {
			c.changes = []change{written.at("mountPath").set(target), written.at("subPath").set(file.Path)}
		} else {
			c.changes = append(c.changes, list.add(yamledit.Map{"name", mount.Volume.Name, "mountPath", target, "subPath", file.Path}))
		}
	}
	return []cure{c}
}
