package admit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// OpenShift gives each namespace one block of ids, from lowestAssignedID up.
const (
	lowestAssignedID  = 1_000_000_000
	highestAssignedID = 1_999_999_999
	blockSize         = 10_000
)

// A standIn takes the place of what the cluster will assign to a namespace.
type standIn struct {
	firstID int64
	level   string
}

func defaultStandIn() standIn { return standIn{1_000_990_000, "s0:c31,c30"} }

// allocation reads the namespace's annotations. One that the cluster already
// stores has all that it will get; any other gets the stand-in for what it lacks.
func (n *namespace) allocation(guess standIn) policy.Allocation {
	read := func(key, what, standIn string) policy.Allocated {
		if node := n.Get("metadata", "annotations", key); node != nil {
			text := "namespace " + n.name + " has the " + what + " " + node.String()
			return policy.Allocated{Given: true, Value: node.String(), Note: manifest.Note{At: node.At, Text: text}}
		}
		if n.Stored || standIn == "" {
			return policy.Allocated{}
		}
		text := "the cluster assigns the " + what + " of namespace " + n.name + "; " + standIn + " stands in for it"
		return policy.Allocated{Given: true, Value: standIn, StandIn: true, Note: manifest.Note{Text: text}}
	}
	return policy.Allocation{
		Namespace: n.name,
		UIDs:      read(policy.UIDRangeAnnotation, "id range", fmt.Sprintf("%d/%d", guess.firstID, blockSize)),
		Groups:    read(policy.GroupsAnnotation, "group range", ""),
		MCS:       read(policy.LevelAnnotation, "SELinux level", guess.level),
	}
}

// hopedFor returns the allocation that a pod's own ids and level would need,
// or false if it names none that a namespace could be given.
func hopedFor(pod *corev1.Pod) (standIn, bool) {
	hope, named := defaultStandIn(), false
	consider := func(id *int64) {
		if id != nil && *id >= lowestAssignedID && *id <= highestAssignedID {
			hope.firstID, named = *id-*id%blockSize, true
		}
	}
	context := pod.Spec.SecurityContext
	for _, group := range context.SupplementalGroups {
		consider(&group)
	}
	for _, c := range policy.Containers(pod) {
		consider(c.RunAsUser())
		if options := c.SELinuxOptions(); options != nil && strings.HasPrefix(options.Level, "s0:c") {
			hope.level, named = options.Level, true
		}
	}
	consider(context.FSGroup)
	return hope, named
}

// settleWithStandIn judges a pod that names an id of some namespace twice: as
// if the id were this namespace's, and as if not. It goes on with the first,
// which the author must have meant, and says so if the second ends otherwise.
func (r *review) settleWithStandIn(providers []provider) {
	hope, named := hopedFor(r.Pod)
	if !named {
		r.settle(r.choose(providers))
		return
	}
	under := func(guess standIn) choice {
		providers, _ := r.eligible(r.providersIn(r.namespace.allocation(guess)))
		return r.choose(providers)
	}
	lucky, unlucky := under(hope), under(standIn{hope.firstID + 1000*blockSize, "s0:c1023,c1022"})
	r.settle(lucky)
	if r.Outcome != Admitted || unlucky.winner != nil && unlucky.winner.Name() == lucky.winner.Name() {
		return
	}
	i := slices.IndexFunc(unlucky.tried, func(a attempt) bool { return a.Name() == lucky.winner.Name() })
	if i < 0 || unlucky.tried[i].admits() {
		return
	}
	v := unlucky.tried[i].fit.Violations[0]
	doubt := fmt.Sprintf("%s admits %s %s only if the cluster assigned that to namespace %s", lucky.winner.Title(), v.Field, v.Value, r.namespace.name)
	if unlucky.winner != nil {
		r.leaveUnchecked(r.at(v), doubt, false)
		return
	}
	r.report(finding.Warning, v.Container, finding.Finding{
		Message: "the pod may be refused: " + doubt, At: r.at(v), Label: "the namespace's range is not known", Because: []manifest.Note{v.Rule},
		Fix: r.change(v) + " so that the SCC fills it in, or give the real Namespace with --cluster",
	})
}
