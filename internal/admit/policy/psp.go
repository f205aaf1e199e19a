package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// The annotations in which a PodSecurityPolicy keeps its rules for profiles.
const (
	defaultSeccompKey  = "seccomp.security.alpha.kubernetes.io/defaultProfileName"
	allowedSeccompKey  = "seccomp.security.alpha.kubernetes.io/allowedProfileNames"
	defaultAppArmorKey = "apparmor.security.beta.kubernetes.io/defaultProfileName"
	allowedAppArmorKey = "apparmor.security.beta.kubernetes.io/allowedProfileNames"
)

func readPSP(object manifest.Object) (*Policy, *manifest.Error) {
	p := &Policy{Object: object, spec: object.Get("spec")}
	p.readCommon()
	p.user, p.group = readGroupRule(p.get("runAsUser")), readGroupRule(p.get("runAsGroup"))
	p.fsGroup, p.supplementalGroups = readGroupRule(p.get("fsGroup")), readGroupRule(p.get("supplementalGroups"))
	p.defaultSeccomp = object.Annotation(defaultSeccompKey)
	if allowed := object.Annotation(allowedSeccompKey); allowed != "" {
		p.seccompProfiles = strings.Split(allowed, ",")
	}
	return p, p.validatePSP()
}

// checkAsPSP follows the order of Kubernetes 1.24, pkg/security/podsecuritypolicy.
func (t *trial) checkAsPSP() {
	t.checkGroups()
	t.checkSeccomp(nil)
	t.checkSELinux(nil)
	t.checkHostNamespaces(nil, "hostNetwork", "hostPID", "hostIPC")
	t.checkSysctls()
	for i := range t.Pod.Spec.Volumes {
		if t.checkVolumeType(i) {
			t.checkHostPath(i)
			t.checkFlexDriver(i, "spec")
			t.checkCSIDriver(i)
		}
	}
	t.checkRuntimeClass()
	for _, c := range t.containers {
		t.checkUser(c)
		if group := c.RunAsGroup(); group != nil {
			t.checkGroupList(c, "runAsGroup", t.Policy.group, []int64{*group})
		}
		t.checkSELinux(c)
		t.checkAppArmor(c)
		t.checkSeccomp(c)
		t.checkPrivileged(c)
		t.checkProcMount(c)
		t.checkCapabilities(c)
		t.checkHostPortRanges(c)
		t.checkReadOnlyRoot(c)
		t.checkEscalation(c)
	}
}

func (t *trial) defaultRuntimeClass() {
	if name := t.Policy.get("runtimeClass").Get("defaultRuntimeClassName").String(); name != "" && t.Pod.Spec.RuntimeClassName == nil {
		t.Pod.Spec.RuntimeClassName = &name
		t.filled(nil, "runtimeClassName", name, "runtimeClass", Allocated{})
	}
}

func (t *trial) checkRuntimeClass() {
	rule, name := t.Policy.get("runtimeClass"), t.Pod.Spec.RuntimeClassName
	if rule.IsNull() || name == nil || listAllows(rule.Get("allowedRuntimeClassNames").Strings(), *name) {
		return
	}
	t.refuse(nil, "runtimeClass", Violation{
		Field: "runtimeClassName", Path: []string{"spec", "runtimeClassName"}, Value: *name,
		Text: "the runtime class is not allowed", Entry: "spec.runtimeClassName: Invalid value: " + strconv.Quote(*name),
	})
}

func (t *trial) defaultAppArmor(c *Container) {
	key := corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name
	if profile := t.Policy.Annotation(defaultAppArmorKey); profile != "" && t.Pod.Annotations[key] == "" {
		Annotate(t.Pod, key, profile)
		t.filled(c, "appArmorProfile", profile, defaultAppArmorKey, Allocated{})
	}
}

func (t *trial) checkAppArmor(c *Container) {
	allowed := t.Policy.Get(t.Policy.path(allowedAppArmorKey)...)
	key := corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name
	profile := t.Pod.Annotations[key]
	if allowed == nil || profile != "" && slices.Contains(strings.Split(allowed.Text, ","), profile) {
		return
	}
	text := fmt.Sprintf("%s is not an allowed profile. Allowed values: %q", profile, allowed.Text)
	if profile == "" {
		text = "AppArmor profile must be set"
	}
	first, _, _ := strings.Cut(allowed.Text, ",")
	t.refuse(c, allowedAppArmorKey, Violation{
		Field: "appArmorProfile", Path: []string{"metadata", "annotations", key}, Value: profile, Text: text,
		Entry: forbiddenAnnotation(key, text), Remedy: Set, Want: first,
	})
}

// checkProcMount ignores allowedProcMountTypes, which the server drops unless a feature gate is on.
func (t *trial) checkProcMount(c *Container) {
	if mount := c.SecurityContext.ProcMount; mount != nil && *mount != corev1.DefaultProcMount {
		t.refuse(c, "allowedProcMountTypes", t.invalid(c, "procMount", string(*mount), "ProcMountType is not allowed").cured(Unset, nil))
	}
}

func (t *trial) checkHostPortRanges(c *Container) {
	for i, port := range c.Ports {
		if allowed := (idRule{ranges: readRanges(t.Policy.get("hostPorts"))}); port.HostPort > 0 && !allowed.allows(int64(port.HostPort)) {
			text := fmt.Sprintf("Host port %d is not allowed to be used. Allowed ports: [%s]", port.HostPort, rangesInWords(allowed.ranges))
			t.refuse(c, "hostPorts", hostPortViolation(c, i, "spec."+c.indexed(), text))
		}
	}
}
