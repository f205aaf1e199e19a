package policy

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// The OpenShift releases, N of 4.N, from which admission behaves differently.
// Source: the release branches of openshift/apiserver-library-go.
const (
	SinceFullRefusals = 8  // unusable SCCs are listed, and a broken one refuses the pod
	sinceTodaysPoints = 9  // an SCC's points are those of today
	sinceShortPaths   = 10 // a refusal names a container after the SCC
	SinceV2           = 11 // runAsNonRoot follows the uid, seccomp fields count, Windows is exempt
	sinceSeccompField = 13 // seccomp fields are written from the annotations
	SinceRequiredSCC  = 14
	sinceKeepalive    = 16 // the keepalive sysctls are safe
	sinceUserNS       = 18 // userNamespaceLevel
	SinceSubjectType  = 20
	sinceTCPBuffers   = 21 // three more sysctls are safe
)

func readSCC(object manifest.Object, release int) (*Policy, *manifest.Error) {
	p := &Policy{Object: object, release: release, spec: object.Node}
	p.readCommon()
	p.user.strategy = strategyOf(p.get("runAsUser"))
	lowest, hasLowest := p.get("runAsUser").Get("uidRangeMin").Int()
	highest, hasHighest := p.get("runAsUser").Get("uidRangeMax").Int()
	if uid, ok := p.get("runAsUser").Get("uid").Int(); ok && p.user.strategy == mustRunAs {
		p.user.ranges = []Range{{uid, uid}}
	} else if hasLowest && hasHighest && p.user.strategy == mustRunAsRange {
		p.user.ranges = []Range{{lowest, highest}}
	}
	p.fsGroup, p.supplementalGroups = readGroupRule(p.get("fsGroup")), readGroupRule(p.get("supplementalGroups"))
	p.volumes = storedVolumes(p.get("volumes"), p.get("allowHostDirVolumePlugin").True())
	p.seccompProfiles = p.get("seccompProfiles").Strings()
	if i := slices.IndexFunc(p.seccompProfiles, func(name string) bool { return name != "*" }); i >= 0 {
		p.defaultSeccomp = p.seccompProfiles[i]
	}
	p.points = p.totalPoints()
	return p, p.validateSCC()
}

func readGroupRule(rule *manifest.Node) idRule {
	return idRule{strategy: cmp.Or(strategyOf(rule), runAsAny), ranges: readRanges(rule.Get("ranges"))}
}

// everyVolumeButHostPath stands for the list into which the server expands "*"
// in an SCC that does not allow host directories.
const everyVolumeButHostPath = "* except hostPath"

// storedVolumes applies the server's defaults, in which the flag has the last word on hostPath.
func storedVolumes(written *manifest.Node, hostDirectories bool) []string {
	volumes := written.Strings()
	if written.IsNull() {
		volumes = []string{"*"}
	}
	if hostDirectories {
		return append(volumes, "hostPath")
	}
	if slices.Contains(volumes, "*") {
		return []string{everyVolumeButHostPath}
	}
	return slices.DeleteFunc(volumes, func(name string) bool { return name == "hostPath" })
}

// A score is one term of an SCC's points. Fewer points are more restrictive.
type score struct {
	points int
	// forbids is what an SCC with fewer points in this term is said to do.
	forbids string
}

// scores returns the terms, the weightiest first.
func (p *Policy) scores() []score {
	privileged, ports, network, hostVolumes, otherVolumes := 1_600_000, 800_000, 400_000, 200_000, 100_000
	if p.release < sinceTodaysPoints {
		privileged, ports, network, hostVolumes, otherVolumes = 1_000_000, 400_000, 200_000, 100_000, 50_000
	}
	hasHost := slices.Contains(p.volumes, "hostPath") || slices.Contains(p.volumes, "*")
	hasOther := !hasHost && slices.ContainsFunc(p.volumes, func(name string) bool {
		return !slices.Contains([]string{"secret", "configMap", "emptyDir", "downwardAPI", "projected", "none"}, name)
	})
	return []score{
		{pointsIf(p.get("privileged").True(), privileged), "forbids privileged"},
		{pointsIf(p.get("hostPorts").True(), ports), "forbids host ports"},
		{pointsIf(p.get("hostNetwork").True(), network), "forbids host networking"},
		{pointsIf(hasHost, hostVolumes), "forbids host volume mounts"},
		{pointsIf(hasOther, otherVolumes), "forbids non-trivial volume mounts"},
		{strategyPoints(p.user.strategy) + strategyPoints(strategyOf(p.get("seLinux"))), "permits less runAs strategies"},
		{p.capabilityPoints(), "permits less capabilities"},
	}
}

func pointsIf(condition bool, points int) int {
	if condition {
		return points
	}
	return 0
}

func strategyPoints(strategy string) int {
	return 10_000 * (1 + slices.Index([]string{mustRunAs, mustRunAsRange, mustRunAsNonRoot, runAsAny}, strategy))
}

func (p *Policy) capabilityPoints() int {
	isAll := func(name string) bool { return strings.EqualFold(name, "ALL") }
	allowed, dropped := 10*len(p.allowedCapabilities), 50*len(p.dropCapabilities)
	if slices.Contains(p.allowedCapabilities, "*") || slices.ContainsFunc(p.allowedCapabilities, isAll) {
		allowed = 4000
	}
	if slices.ContainsFunc(p.dropCapabilities, isAll) {
		dropped = 3000
	}
	return min(max(5000+300*len(p.addCapabilities)+allowed-dropped, 0), 9999)
}

func (p *Policy) totalPoints() int {
	total := 0
	for _, term := range p.scores() {
		total += term.points
	}
	return total
}

func (p *Policy) priority() int64 {
	priority, _ := p.get("priority").Int()
	return priority
}

// Compare orders policies as admission tries them.
func (p *Policy) Compare(other *Policy) int {
	if !p.isSCC() {
		return cmp.Compare(p.Name(), other.Name())
	}
	return cmp.Or(cmp.Compare(other.priority(), p.priority()), cmp.Compare(p.points, other.points), cmp.Compare(p.Name(), other.Name()))
}

// Precedes says why an SCC is tried before a later one, in the words of the audit log.
func (p *Policy) Precedes(later *Policy) string {
	if p.priority() != later.priority() {
		return "has higher priority"
	}
	if p.points != later.points {
		theirs := later.scores()
		for i, ours := range p.scores() {
			if ours.points < theirs[i].points {
				return ours.forbids
			}
		}
	}
	return "ordered by name"
}

// Narrower reports whether an SCC allows less than another, whatever their priorities.
func (p *Policy) Narrower(other *Policy) bool { return p.isSCC() && p.points < other.points }
