package policy

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// What keeps a policy from being used at all. Sources: Kubernetes 1.24,
// pkg/apis/policy/validation, and openshift/kubernetes, customresourcevalidation.

func (p *Policy) validateSCC() *manifest.Error {
	return cmp.Or(
		p.requireStrategy("runAsUser", p.user.strategy, mustRunAs, mustRunAsRange, mustRunAsNonRoot, runAsAny),
		p.requireStrategy("fsGroup", p.fsGroup.strategy, mustRunAs, runAsAny),
		p.requireStrategy("supplementalGroups", p.supplementalGroups.strategy, mustRunAs, runAsAny),
		p.requireStrategy("seLinux", strategyOf(p.get("seLinux")), mustRunAs, runAsAny))
}

func (p *Policy) validatePSP() *manifest.Error {
	for _, field := range []string{"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"} {
		rule, strategy := p.get(field), strategyOf(p.get(field))
		known := []string{mustRunAs, mayRunAs, runAsAny}
		switch {
		case field == "runAsUser":
			known[1] = mustRunAsNonRoot
		case field == "runAsGroup" && rule.IsNull():
			continue
		}
		if err := p.requireStrategy(field, strategy, known...); err != nil {
			return err
		}
		if (strategy == mustRunAs || strategy == mayRunAs) && rule.Get("ranges").IsEmpty() {
			return p.fault(field, "%s is %s and has no ranges", field, strategy).WithHint("add ranges to it")
		}
	}
	if p.seLinux != nil && p.get("seLinux").Get("seLinuxOptions").IsNull() {
		return p.fault("seLinux", "seLinux is MustRunAs and has no seLinuxOptions").WithHint("add them, or use RunAsAny")
	}
	return p.requireStrategy("seLinux", strategyOf(p.get("seLinux")), mustRunAs, runAsAny)
}

// Contradiction returns why the server refuses to store a policy that it could apply, or nil.
func (p *Policy) Contradiction() *manifest.Error {
	switch volumes := p.get("volumes").Strings(); {
	case p.priority() < 0:
		return p.fault("priority", "its priority is negative").WithHint("remove it, or make it 0 or more")
	case len(volumes) > 1 && slices.Contains(volumes, "none"):
		return p.fault("volumes", "volumes has none beside other types").WithHint("take none out")
	case p.get("defaultAllowPrivilegeEscalation").True() && !p.escalation:
		return p.fault("defaultAllowPrivilegeEscalation", "it makes privilege escalation the default, and forbids it").WithHint("remove the default")
	}
	return cmp.Or(p.validateRanges(), p.validateCapabilities())
}

func (p *Policy) validateRanges() *manifest.Error {
	for _, field := range []string{"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"} {
		list := p.get(field).Get("ranges")
		for i, r := range readRanges(list) {
			if r.Min < 0 || r.Min > r.Max {
				return manifest.Errorf(list.Index(i).At, "%s has a range from %d to %d", field, r.Min, r.Max).
					WithHint("give it a min of 0 or more, and a max that is no less")
			}
		}
	}
	return nil
}

func (p *Policy) validateCapabilities() *manifest.Error {
	if len(p.dropCapabilities) > 0 && slices.Contains(p.allowedCapabilities, "*") {
		return p.fault("requiredDropCapabilities", "it has requiredDropCapabilities, and allows every capability with *").
			WithHint("name the allowed capabilities, or require no drop")
	}
	for _, field := range []string{"defaultAddCapabilities", "allowedCapabilities"} {
		for _, item := range p.get(field).Items() {
			if slices.Contains(p.dropCapabilities, item.Text) {
				return manifest.Errorf(item.At, "%s is in both %s and requiredDropCapabilities", item.Text, field).
					WithHint("take it out of one of them")
			}
		}
	}
	return nil
}

func (p *Policy) requireStrategy(field, strategy string, known ...string) *manifest.Error {
	if slices.Contains(known, strategy) {
		return nil
	}
	return p.fault(field, "%s has the strategy %q", p.key(field), strategy).WithHint("use one of %s", strings.Join(known, ", "))
}

func (p *Policy) fault(field, format string, args ...any) *manifest.Error {
	return manifest.Errorf(p.Nearest(p.path(field)...), format, args...)
}
