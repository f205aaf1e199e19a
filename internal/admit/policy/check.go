package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// checkAsSCC follows the order of openshift/apiserver-library-go, sccmatching.
func (t *trial) checkAsSCC() {
	t.checkGroups()
	t.checkSeccomp(nil)
	t.checkSELinux(nil)
	t.checkHostNamespaces(nil, "hostNetwork", "hostPID", "hostIPC")
	t.checkUserNamespace()
	t.checkSysctls()
	for i := range t.Pod.Spec.Volumes {
		t.checkVolumeType(i)
	}
	for i := range t.Pod.Spec.Volumes {
		t.checkFlexDriver(i, t.place(nil))
	}
	for _, c := range t.containers {
		t.checkUser(c)
		t.checkSELinux(c)
		t.checkSeccomp(c)
		t.checkPrivileged(c)
		t.checkCapabilities(c)
		t.checkHostNamespaces(c, "hostNetwork")
		t.checkHostPorts(c)
		t.checkHostNamespaces(c, "hostPID", "hostIPC")
		t.checkReadOnlyRoot(c)
		t.checkEscalation(c)
	}
}

// refuse records a violation. The rule is the policy's field behind it.
func (t *trial) refuse(c *Container, rule string, v Violation) {
	v.Container, v.Rule = c.name(), t.Policy.Rule(rule)
	t.Violations = append(t.Violations, v)
}

// place is what the server calls the security context of a container, or of the pod for nil.
func (t *trial) place(c *Container) string {
	switch p := t.Policy; {
	case c == nil && p.isSCC():
		return "provider " + p.Name() + ": .spec.securityContext"
	case c == nil:
		return "spec.securityContext"
	case p.release >= sinceShortPaths:
		return "provider " + p.Name() + ": ." + c.indexed()
	}
	return "spec." + c.indexed() + ".securityContext"
}

// invalid describes a refused field of a security context, such as "capabilities.add".
func (t *trial) invalid(c *Container, field string, value any, text string) Violation {
	keys := strings.Split(field, ".")
	return Violation{
		Field: field, Path: c.FieldPath(keys[0], keys[1:]...), Value: strings.Trim(fmt.Sprint(value), "[]"),
		Text: text, Entry: invalidEntry(t.place(c)+"."+field, value, text),
	}
}

// invalidEntry prints values in Go's syntax, as field.Error did up to Kubernetes 1.33.
func invalidEntry(path string, value any, text string) string {
	return fmt.Sprintf("%s: Invalid value: %#v: %s", path, value, text)
}

func forbiddenAnnotation(key, text string) string {
	return "pod.metadata.annotations[" + key + "]: Forbidden: " + text
}

func (v Violation) cured(remedy Remedy, want any) Violation {
	v.Remedy, v.Want = remedy, want
	return v
}

// outside marks a violation of a range that may be the namespace's.
func (v Violation) outside(source Allocated) Violation {
	v.Remedy, v.Range, v.StandIn = Unset, source.Note, source.StandIn
	return v
}

func (t *trial) checkGroups() {
	context := t.Pod.Spec.SecurityContext
	if context.FSGroup != nil {
		t.checkGroupList(nil, "fsGroup", t.Policy.fsGroup, []int64{*context.FSGroup})
	}
	t.checkGroupList(nil, "supplementalGroups", t.Policy.supplementalGroups, context.SupplementalGroups)
}

func (t *trial) checkGroupList(c *Container, field string, rule idRule, groups []int64) {
	if len(groups) == 0 && rule.strategy == mustRunAs {
		t.refuse(c, field, t.invalid(c, field, groups, "unable to validate empty groups against required ranges").cured(Unset, nil))
	}
	for _, group := range groups {
		if rule.strategy != mustRunAs && rule.strategy != mayRunAs || rule.allows(group) {
			continue
		}
		text := fmt.Sprintf("group %d must be in the ranges: %v", group, rule.ranges)
		if t.Policy.isSCC() {
			text = fmt.Sprintf("%d is not an allowed group", group)
		}
		v := t.invalid(c, field, groups, text).outside(rule.source)
		if c != nil { // the server leaves out the name of runAsGroup
			v.Entry = invalidEntry(t.place(c), groups, text)
		}
		t.refuse(c, field, v)
	}
}

func (t *trial) checkUser(c *Container) {
	rule, user, nonRoot := t.Policy.user, c.RunAsUser(), c.RunAsNonRoot()
	switch {
	case rule.strategy == mustRunAsNonRoot && nonRoot != nil && !*nonRoot:
		t.refuse(c, "runAsUser", t.invalid(c, "runAsNonRoot", false, "must be true").cured(Set, true))
	case rule.strategy == mustRunAsNonRoot && user != nil && *user == 0:
		t.refuse(c, "runAsUser", t.invalid(c, "runAsUser", *user, "running with the root UID is forbidden").cured(Unset, nil))
	case rule.fills() && !rule.allows(*user):
		text := fmt.Sprintf("must be in the ranges: %v", rule.ranges)
		if rule.strategy == mustRunAsRange {
			text = fmt.Sprintf("must be in the ranges: [%d, %d]", rule.ranges[0].Min, rule.ranges[0].Max)
		} else if t.Policy.isSCC() {
			text = fmt.Sprintf("must be: %d", rule.ranges[0].Min)
		}
		t.refuse(c, "runAsUser", t.invalid(c, "runAsUser", *user, text).outside(rule.source))
	}
}

func (t *trial) checkSELinux(c *Container) {
	want, got := t.Policy.seLinux, t.Pod.Spec.SecurityContext.SELinuxOptions
	if c != nil {
		got = c.SELinuxOptions()
	}
	if want == nil || want == got {
		return
	}
	for _, part := range []struct{ name, want, got string }{
		{"level", want.Level, got.Level}, {"role", want.Role, got.Role}, {"type", want.Type, got.Type}, {"user", want.User, got.User},
	} {
		if part.got == part.want || part.name == "level" && sortedLevel(part.got) == sortedLevel(part.want) {
			continue
		}
		v := t.invalid(c, "seLinuxOptions."+part.name, part.got, "must be "+part.want).cured(Unset, nil)
		if part.name == "level" {
			v = v.outside(t.Policy.levelSource)
		}
		v.Path = c.FieldPath("seLinuxOptions") // only the options as a whole are defaulted
		t.refuse(c, "seLinux", v)
	}
}

// sortedLevel puts the categories of a level, such as "s0:c26,c5", in one order.
func sortedLevel(level string) string {
	sensitivity, categories, ok := strings.Cut(level, ":")
	if !ok {
		return level
	}
	return sensitivity + ":" + strings.Join(slices.Sorted(strings.SplitSeq(categories, ",")), ",")
}

// HostNamespaces returns the fields by which a pod joins a namespace of its node.
func HostNamespaces(pod *corev1.Pod) []string {
	var fields []string
	for i, used := range []bool{pod.Spec.HostNetwork, pod.Spec.HostPID, pod.Spec.HostIPC} {
		if used {
			fields = append(fields, []string{"hostNetwork", "hostPID", "hostIPC"}[i])
		}
	}
	return fields
}

func (t *trial) checkHostNamespaces(c *Container, fields ...string) {
	for _, field := range HostNamespaces(t.Pod) {
		if slices.Contains(fields, field) && !t.Policy.get(field).True() {
			what := strings.Replace(strings.TrimPrefix(field, "host"), "Network", "network", 1)
			v := t.invalid(c, field, true, "Host "+what+" is not allowed to be used")
			v.Path = []string{"spec", field}
			t.refuse(nil, field, v)
		}
	}
}

func (t *trial) checkUserNamespace() {
	hostUsers := t.Pod.Spec.HostUsers
	if t.Policy.release < sinceUserNS || t.Policy.get("userNamespaceLevel").String() != "RequirePodLevel" || hostUsers != nil && !*hostUsers {
		return
	}
	v := t.invalid(nil, "hostUsers", true, "Host Users must be set to false").cured(Set, false)
	v.Path = []string{"spec", "hostUsers"}
	if hostUsers == nil {
		v.Value, v.Entry = "", invalidEntry(t.place(nil)+".hostUsers", "null", v.Text)
	}
	t.refuse(nil, "userNamespaceLevel", v)
}

func (t *trial) checkPrivileged(c *Container) {
	if isTrue(c.SecurityContext.Privileged) && !t.Policy.get("privileged").True() {
		t.refuse(c, "privileged", t.invalid(c, "privileged", true, "Privileged containers are not allowed"))
	}
}

func listAllows(list []string, name string) bool {
	return slices.Contains(list, name) || slices.Contains(list, "*")
}

func (t *trial) checkCapabilities(c *Container) {
	for _, capability := range c.Adds() {
		if name := string(capability); !listAllows(t.Policy.allowedCapabilities, name) && !slices.Contains(t.Policy.addCapabilities, name) {
			t.refuse(c, "allowedCapabilities", t.invalid(c, "capabilities.add", name, "capability may not be added").cured(RemoveItem, nil))
		}
	}
}

// checkHostPorts lists the ports of all containers under each one, as the server does.
func (t *trial) checkHostPorts(under *Container) {
	for _, c := range t.containers {
		for i, port := range c.Ports {
			if port.HostPort > 0 && !t.Policy.get("hostPorts").True() {
				t.refuse(c, "hostPorts", hostPortViolation(c, i, t.place(under)+"."+c.indexed(), "Host ports are not allowed to be used"))
			}
		}
	}
}

func hostPortViolation(c *Container, i int, place, text string) Violation {
	port := c.Ports[i].HostPort
	return Violation{
		Field: "hostPort", Path: c.Path("ports", strconv.Itoa(i), "hostPort"), Value: fmt.Sprint(port),
		Text: text, Entry: invalidEntry(place+".hostPort", port, text),
	}
}

func (t *trial) checkReadOnlyRoot(c *Container) {
	const field = "readOnlyRootFilesystem"
	if !isTrue(c.SecurityContext.ReadOnlyRootFilesystem) && t.Policy.get(field).True() {
		t.refuse(c, field, t.invalid(c, field, false, "ReadOnlyRootFilesystem must be set to true").cured(Set, true))
	}
}

func (t *trial) checkEscalation(c *Container) {
	const field = "allowPrivilegeEscalation"
	if isTrue(c.SecurityContext.AllowPrivilegeEscalation) && !t.Policy.escalation {
		t.refuse(c, field, t.invalid(c, field, true, "Allowing privilege escalation for containers is not allowed").cured(Set, false))
	}
}
