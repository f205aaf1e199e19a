package fix

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"

	"landfall/internal/finding"
	"landfall/internal/fix/yamledit"
	"landfall/internal/node"
	"landfall/internal/workload"
)

func (t *target) denialCures() []cure {
	d := t.denial
	if d.Operation == "" {
		return nil
	}
	cures := slices.Concat(t.addCapabilities(), t.stepDownEarly(), t.skipEntryScript())
	switch d.Operation {
	case finding.OpBind:
		return append(cures, t.lowerPortStart())
	case finding.OpEscalate:
		return append(cures, cure{
			text: "set allowPrivilegeEscalation to true", cost: costEscalation,
			changes: []change{t.own().at(securityContext, "allowPrivilegeEscalation").set(true)},
		})
	case finding.OpRequireUser:
		if d.Wanted == 0 {
			return append(t.asSomeoneElse(), t.asRoot()...)
		}
		return t.asUser(d.Wanted, costUser)
	case finding.OpRequireRoot, finding.OpSetUser, finding.OpSetGroups:
		return append(cures, t.asRoot()...)
	case finding.OpLookUpUser, finding.OpRefuseRoot:
		return t.asSomeoneElse()
	case finding.OpRequireOwner:
		return slices.Concat(t.trustFolder(), t.useSubfolder(), t.asOwner())
	case finding.OpRequireMode:
		return slices.Concat(t.keepModes(), t.projectedMode(func(mode uint32) uint32 { return mode & 0o700 }), t.useSubfolder())
	}
	return slices.Concat(cures, t.fileCures(), t.asRoot())
}

func (t *target) addCapabilities() []cure {
	names := t.denial.Capabilities
	if len(names) == 0 {
		return nil
	}
	if t.willStepDown() {
		names = slices.Concat(names, slices.DeleteFunc([]string{"SETGID", "SETUID"}, func(name string) bool {
			return slices.Contains(t.process.Caps.Names(), name)
		}))
	}
	c := cure{text: "add capabilities %s", items: names, forRoot: t.process.User.Value == 0}
	capabilities := t.container.Tree.Get(securityContext, "capabilities")
	for _, name := range names {
		c.cost += capabilityCost(name)
		if slices.Contains(capabilities.Get("drop").Strings(), name) {
			// A runtime drops a capability that both lists name.
			c.changes = append(c.changes, t.locate(capabilities.Get("drop")).remove(name))
		}
	}
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(capabilities.Get("add").Strings(), name) })
	c.changes = append(t.addWords([]string{"capabilities", "add"}, missing...), c.changes...)
	return []cure{c}
}

// willStepDown is true for a server that hands its files to another user. It
// does so in order to become that user, even where a compiled program makes the
// switch unseen. Where cures are run, the run shows it instead.
func (t *target) willStepDown() bool {
	return !t.proving && t.denial.Operation == finding.OpChown && t.denial.UID == 0 && t.denial.Wanted != 0 &&
		t.container.Role == workload.Main && !t.workload.Job
}

func (t *target) lowerPortStart() cure {
	port, sysctls := strconv.Itoa(t.denial.Port), t.spec().at(securityContext, "sysctls")
	c := cure{text: "let any user of the pod bind port %s and up, by a sysctl", items: []string{port}, cost: costSysctl}
	if existing := sysctls.item("name", node.PortStartSysctl); existing.found() {
		c.changes = []change{existing.at("value").set(port)}
	} else {
		c.changes = []change{sysctls.add(yamledit.Map{"name", node.PortStartSysctl, "value", port})}
	}
	return c
}

// stepDownEarly starts the container as the user that it would switch to, which
// most entry scripts take as a sign to leave out what needs root.
func (t *target) stepDownEarly() []cure {
	i := slices.IndexFunc(t.accounts, func(account user.User) bool { return int64(account.Uid) == t.wanted })
	if i < 0 || t.wanted == 0 || t.denial.UID != 0 {
		return nil
	}
	account, context := t.accounts[i], t.own().at(securityContext)
	return []cure{{
		text: "start as uid %s, which it would switch to", items: []string{fmt.Sprintf("%d (%s)", account.Uid, account.Name)}, cost: costUser,
		changes: []change{context.at("runAsUser").set(t.wanted), context.at("runAsGroup").set(account.Gid)},
	}}
}

// asOwner runs as the owner of what is in the way, or has its writer run as this container does.
func (t *target) asOwner() []cure {
	var cures []cure
	if obstacle := t.denial.Obstacle; obstacle != nil && obstacle.UID != t.denial.UID {
		cures = t.asUser(obstacle.UID, costUser+1)
	}
	if writer := t.denial.Writer; writer != nil && t.denial.UID != 0 {
		cures = append(cures, t.asUser(t.denial.UID, costUser)[1], cure{
			text: "run %s", items: []string{fmt.Sprintf("%s as uid %d", path.Join(writer.Task, writer.Container), t.denial.UID)},
			cost:    costUser + 2*costSideEffect,
			changes: []change{t.placeOfWriter().at(securityContext, "runAsUser").set(t.denial.UID)},
		})
	}
	return cures
}

func (t *target) placeOfWriter() place {
	for _, pod := range t.workload.Peers() {
		for i, container := range pod.Containers {
			if pod.TaskName() == t.denial.Writer.Task && container.OwnName == t.denial.Writer.Container {
				return t.placeOfContainer(pod, &pod.Containers[i])
			}
		}
	}
	return place{}
}

func (t *target) asRoot() []cure {
	if t.denial.UID == 0 {
		return nil
	}
	context := t.own().at(securityContext)
	c := cure{text: "run as root", cost: costRoot, root: true, changes: []change{context.at("runAsUser").set(0)}}
	if t.container.Tree.Get(securityContext, "runAsNonRoot").True() || t.workload.Tree.Get("spec", securityContext, "runAsNonRoot").True() {
		c.changes = append(c.changes, context.at("runAsNonRoot").set(false))
	}
	return []cure{c}
}

// trustFolder tells git that a repository of another user is safe. A script
// says so itself, which every version of git honours.
func (t *target) trustFolder() []cure {
	folder := t.denial.Path
	if t.denial.Program != "git" || strings.ContainsAny(folder, "'\n$") {
		return nil
	}
	c := cure{text: "tell git to trust %s", items: []string{folder}, cost: costSetting + 1}
	var cures []cure
	if _, taken := t.process.Getenv("GIT_CONFIG_COUNT"); !taken {
		c.changes = []change{t.setEnv("GIT_CONFIG_COUNT", "1"), t.setEnv("GIT_CONFIG_KEY_0", "safe.directory"), t.setEnv("GIT_CONFIG_VALUE_0", folder)}
		cures = append(cures, c)
	}
	script := t.own().at("script")
	if text := script.node().String(); text != "" && strings.HasSuffix(strings.SplitN(t.container.Script.Text, "\n", 2)[0], "sh") {
		head, rest := "", text
		for strings.HasPrefix(rest, "#!") || strings.HasPrefix(rest, "set -") {
			line, after, _ := strings.Cut(rest, "\n")
			head, rest = head+line+"\n", after
		}
		c.cost, c.changes = costSetting, []change{script.set(head + "git config --global --add safe.directory '" + folder + "'\n" + rest)}
		cures = append(cures, c)
	}
	return cures
}
