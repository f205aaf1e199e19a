package fix

import (
	"slices"
	"strings"

	"landfall/internal/finding"
)

const (
	// nonRootUID is the user of distroless images, and the custom where an image has none.
	nonRootUID = 65532
	nobodyUID  = 65534
)

func (t *target) startCures() []cure {
	switch t.Rule {
	case finding.RootForbidden:
		allow := cure{text: "allow root: set runAsNonRoot to false", cost: costRoot, root: true}
		allow.changes = []change{t.own().at(securityContext, "runAsNonRoot").set(false)}
		return append(t.asSomeoneElse(), allow)
	case finding.UserUnknown:
		return t.asSomeoneElse()
	case finding.UserUnverifiable:
		if t.process.User.Known && t.process.User.Value != 0 {
			return t.asUser(t.process.User.Value, costSetting)
		}
		return t.asSomeoneElse()
	case finding.GroupWithoutUser:
		return t.pairGroupWithUser()
	case finding.WorkdirDenied:
		return []cure{t.startAtTop()}
	case finding.ExecDenied:
		return t.mountFileByFile()
	case finding.MissingReference:
		return t.referenceCures()
	}
	return nil
}

// asUser runs the container as a user, or the whole pod. One user for a whole
// Tekton run is the usual cure there, since its steps share their files.
func (t *target) asUser(uid int64, cost int) []cure {
	if uid == 0 {
		return nil
	}
	alone := cure{text: "run as uid %s", items: number(uid), cost: cost}
	alone.changes = []change{t.own().at(securityContext, "runAsUser").set(uid)}
	all := cure{text: "run the pod as uid %s", items: number(uid), cost: cost + 1}
	all.changes = []change{t.spec().at(securityContext, "runAsUser").set(uid)}
	if t.workload.Run != nil {
		all.text, all.cost = "run the tasks as uid %s, by a pod template", cost
		alone.cost += 2 * costSideEffect
	}
	return []cure{alone, all}
}

// asSomeoneElse tries the accounts that the image added for its program, then users that it was not made for.
func (t *target) asSomeoneElse() []cure {
	var cures []cure
	for _, account := range slices.Backward(t.accounts) {
		if len(cures) < 4 && account.Uid >= 33 && account.Uid != nobodyUID && !isStockAccount(account.Name) {
			cures = append(cures, t.asUser(int64(account.Uid), costUser)...)
		}
	}
	return slices.Concat(cures, t.asUser(nonRootUID, costStranger), t.asUser(nobodyUID, costStranger+2))
}

// isStockAccount knows the accounts from uid 33 up that Debian and Alpine bring along.
func isStockAccount(name string) bool {
	return slices.Contains([]string{"backup", "list", "irc", "gnats", "_apt", "games", "guest", "ntp", "cyrus", "vpopmail", "smmsp", "xfs", "sshd", "dbus", "messagebus"}, name) ||
		strings.HasPrefix(name, "systemd-")
}

// pairGroupWithUser names the pod's user, or else moves the group to the containers, which needs none.
func (t *target) pairGroupWithUser() []cure {
	context := t.spec().at(securityContext)
	gid, _ := context.node().Get("runAsGroup").Int()
	move := cure{text: "move runAsGroup from the pod to its containers", cost: costSetting + 1, changes: []change{context.at("runAsGroup").unset()}}
	var cures []cure
	for i, container := range t.workload.Containers {
		if own := t.placeOfContainer(t.workload, &t.workload.Containers[i]); own.found() && container.Tree.Get(securityContext, "runAsGroup") == nil {
			move.changes = append(move.changes, own.at(securityContext, "runAsGroup").set(gid))
		}
		if uid, known := userOf(t.pod, container.Name); known && uid != 0 && cures == nil {
			cures = []cure{{text: "run the pod as uid %s", items: number(uid), cost: costSetting, changes: []change{context.at("runAsUser").set(uid)}}}
		}
	}
	return append(cures, move)
}

func (t *target) startAtTop() cure {
	return cure{text: "set workingDir to /", cost: costFileMode, changes: []change{t.own().at("workingDir").set("/")}}
}
