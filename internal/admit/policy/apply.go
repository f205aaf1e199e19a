package policy

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A trial is a Fit in the making.
type trial struct {
	Fit
	Policy     *Policy
	containers []*Container
	// podSetsSeccomp is true if the pod came with the field, not only the annotation.
	podSetsSeccomp bool
}

// Apply defaults a copy of the pod and checks it. An SCC must come from In.
func (p *Policy) Apply(pod *corev1.Pod) *Fit {
	t := &trial{Fit: Fit{Pod: Copy(pod)}, Policy: p}
	t.containers, t.podSetsSeccomp = Containers(t.Pod), t.Pod.Spec.SecurityContext.SeccompProfile != nil
	t.defaultPod()
	for _, c := range t.containers {
		c.SecurityContext = c.Context()
		t.defaultContainer(c)
	}
	if p.isSCC() {
		t.checkAsSCC()
	} else {
		t.checkAsPSP()
	}
	for _, c := range t.containers {
		if *c.SecurityContext == (corev1.SecurityContext{}) {
			c.SecurityContext = nil
		}
	}
	return &t.Fit
}

// filled records a default. The rule is the policy's field that gave it.
func (t *trial) filled(c *Container, field, value, rule string, source Allocated) {
	t.Defaults = append(t.Defaults, Default{c.name(), field, value, t.Policy.Rule(rule), source.Note, source.StandIn})
}

// fillID returns the id that a rule gives to a field that has none, or nil.
func (t *trial) fillID(c *Container, field string, rule idRule) *int64 {
	if !rule.fills() {
		return nil
	}
	id := rule.ranges[0].Min
	t.filled(c, field, strconv.FormatInt(id, 10), field, rule.source)
	return &id
}

func (t *trial) defaultPod() {
	p, context := t.Policy, t.Pod.Spec.SecurityContext
	if context.SupplementalGroups == nil {
		if id := t.fillID(nil, "supplementalGroups", p.supplementalGroups); id != nil {
			context.SupplementalGroups = []int64{*id}
		}
	}
	if context.FSGroup == nil {
		context.FSGroup = t.fillID(nil, "fsGroup", p.fsGroup)
	}
	if context.SELinuxOptions == nil && p.seLinux != nil {
		context.SELinuxOptions = p.seLinux
		t.filled(nil, "seLinuxOptions", p.seLinux.Level, "seLinux", p.levelSource)
	}
	t.defaultSeccomp()
	if !p.isSCC() {
		t.defaultRuntimeClass()
	}
}

func (t *trial) defaultContainer(c *Container) {
	p, context := t.Policy, c.SecurityContext
	if c.RunAsUser() == nil {
		context.RunAsUser = t.fillID(c, "runAsUser", p.user)
	}
	if c.RunAsGroup() == nil {
		context.RunAsGroup = t.fillID(c, "runAsGroup", p.group)
	}
	if user := c.RunAsUser(); c.RunAsNonRoot() == nil &&
		(user == nil && p.user.strategy == mustRunAsNonRoot || user != nil && *user > 0 && p.release >= SinceV2) {
		context.RunAsNonRoot = new(true)
		t.filled(c, "runAsNonRoot", "true", "runAsUser", Allocated{})
	}
	t.defaultCapabilities(c)
	if context.ReadOnlyRootFilesystem == nil && p.get("readOnlyRootFilesystem").True() {
		context.ReadOnlyRootFilesystem = new(true)
		t.filled(c, "readOnlyRootFilesystem", "true", "readOnlyRootFilesystem", Allocated{})
	}
	if profile, ok := t.Pod.Annotations[corev1.SeccompContainerAnnotationKeyPrefix+c.Name]; ok && p.release >= sinceSeccompField {
		context.SeccompProfile = SeccompField(profile)
	}
	if !p.isSCC() {
		t.defaultAppArmor(c)
	}
	if context.AllowPrivilegeEscalation == nil {
		t.defaultEscalation(c)
	}
}

func (t *trial) defaultCapabilities(c *Container) {
	p := t.Policy
	if len(p.addCapabilities)+len(p.dropCapabilities) == 0 {
		return
	}
	var own corev1.Capabilities
	if c.SecurityContext.Capabilities != nil {
		own = *c.SecurityContext.Capabilities
	}
	added, dropped := absentFrom(p.addCapabilities, own.Add, own.Drop), absentFrom(p.dropCapabilities, own.Drop)
	if len(added)+len(dropped) == 0 {
		return
	}
	c.SecurityContext.Capabilities = &corev1.Capabilities{Add: sortedUnion(own.Add, added), Drop: sortedUnion(own.Drop, dropped)}
	if len(added) > 0 {
		t.filled(c, "capabilities.add", strings.Join(added, ", "), "defaultAddCapabilities", Allocated{})
	}
	if len(dropped) > 0 {
		t.filled(c, "capabilities.drop", strings.Join(dropped, ", "), "requiredDropCapabilities", Allocated{})
	}
}

func absentFrom(names []string, lists ...[]corev1.Capability) []string {
	present := slices.Concat(lists...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(present, corev1.Capability(name)) })
}

func sortedUnion(own []corev1.Capability, more []string) []corev1.Capability {
	union := slices.Clone(own)
	for _, name := range more {
		union = append(union, corev1.Capability(name))
	}
	slices.Sort(union)
	return slices.Compact(union)
}

func (t *trial) defaultEscalation(c *Container) {
	p, context := t.Policy, c.SecurityContext
	// The API refuses false beside these, so an SCC holds its default back.
	needsIt := p.isSCC() && (isTrue(context.Privileged) || slices.Contains(c.Adds(), "CAP_SYS_ADMIN"))
	if preferred := p.get("defaultAllowPrivilegeEscalation"); !preferred.IsNull() && !needsIt {
		context.AllowPrivilegeEscalation = new(preferred.True())
		t.filled(c, "allowPrivilegeEscalation", strconv.FormatBool(preferred.True()), "defaultAllowPrivilegeEscalation", Allocated{})
	} else if !p.escalation {
		context.AllowPrivilegeEscalation = new(false)
		t.filled(c, "allowPrivilegeEscalation", "false", "allowPrivilegeEscalation", Allocated{})
	}
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
