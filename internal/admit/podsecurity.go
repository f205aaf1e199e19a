package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"landfall/internal/admit/policy"
	"landfall/internal/manifest"
)

// sincePodSecurity is the first Kubernetes release, N of 1.N, that has it on.
const sincePodSecurity = 23

var podSecurityEvaluator = sync.OnceValue(func() checks.Evaluator {
	evaluator, err := checks.NewEvaluator(checks.DefaultChecks(), nil)
	if err != nil {
		panic(err) // the library's own checks are valid
	}
	return evaluator
})

// checkPodSecurity enforces the namespace's label. Without one every pod passes, on OpenShift too.
func (r *review) checkPodSecurity() {
	label := r.namespace.Get("metadata", "labels", psa.EnforceLevelLabel)
	if label == nil || r.cluster.Kubernetes < sincePodSecurity {
		return
	}
	open := psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()}
	levels, _ := psa.PolicyToEvaluate(r.namespace.labels, psa.Policy{Enforce: open, Audit: open, Warn: open}) // a bad label counts as the strictest
	enforced := levels.Enforce
	if own := psa.MajorMinorVersion(1, r.cluster.Kubernetes); own.Older(enforced.Version) {
		enforced.Version = own
	}
	results := podSecurityEvaluator().EvaluatePod(enforced, &r.Pod.ObjectMeta, &r.Pod.Spec)
	level := levels.Enforce.String()
	rule := manifest.Note{At: label.At, Text: "namespace " + r.namespace.name + " enforces Pod Security " + level}
	judge := &Policy{Kind: PodSecurity, Name: level, Entry: r.namespace.Entry}
	total := checks.AggregateCheckResults(results)
	if total.Allowed {
		r.Policy = cmp.Or(r.Policy, judge)
		r.Chain = append(r.Chain, manifest.Note{At: rule.At, Text: rule.Text + ", which the pod meets"})
		return
	}
	for _, result := range results {
		if !result.Allowed {
			r.Violations = append(r.Violations, locate(r.Pod, result)...)
		}
	}
	for i := range r.Violations {
		r.Violations[i].Rule = rule
	}
	r.Policy, r.Violations = judge, distinctFields(r.Violations)
	r.refuse(r.forbidden("violates PodSecurity %q: %s", level, total.ForbiddenDetail()), r.summarize("it violates Pod Security "+level))
}

// A locator finds the fields behind one failed check, of which the library gives only a sentence.
type locator struct {
	checks.CheckResult
	found []policy.Violation
}

func (l *locator) quotes(word string) bool {
	return strings.Contains(l.ForbiddenDetail, strconv.Quote(word))
}

func (l *locator) add(c *policy.Container, field string, path []string, value string, remedy policy.Remedy, want any) {
	v := policy.Violation{Field: field, Path: path, Value: value, Text: "not allowed", Entry: l.ForbiddenReason, Remedy: remedy, Want: want}
	switch remedy {
	case policy.Set:
		v.Text = fmt.Sprint("must be ", want)
	case policy.AddItem:
		v.Text = fmt.Sprint("must include ", want)
	}
	if c != nil {
		v.Container = c.Name
	}
	l.found = append(l.found, v)
}

func locate(pod *corev1.Pod, result checks.CheckResult) []policy.Violation {
	l := &locator{CheckResult: result}
	l.inPod(pod)
	for _, c := range policy.Containers(pod) {
		if l.quotes(c.Name) {
			l.inContainer(c)
		}
	}
	if len(l.found) == 0 {
		return []policy.Violation{{Field: l.ForbiddenReason, Path: []string{"spec"}, Text: l.ForbiddenDetail, Entry: l.ForbiddenReason}}
	}
	return l.found
}

func (l *locator) inPod(pod *corev1.Pod) {
	context, blamesPod := pod.Spec.SecurityContext, strings.HasPrefix(l.ForbiddenDetail, "pod ") && !strings.HasPrefix(l.ForbiddenDetail, "pod or ")
	switch l.ForbiddenReason {
	case "host namespaces":
		for _, field := range policy.HostNamespaces(pod) {
			l.add(nil, field, []string{"spec", field}, "true", policy.Redesign, nil)
		}
	case "hostPath volumes", "restricted volume types":
		for i := range pod.Spec.Volumes {
			volume := &pod.Spec.Volumes[i]
			if kind := policy.VolumeType(volume); l.quotes(volume.Name) && (kind == "hostPath" || l.quotes(kind)) {
				l.add(nil, "volumes", []string{"spec", "volumes", strconv.Itoa(i)}, kind, policy.Redesign, nil)
			}
		}
	case "forbidden AppArmor profile", "forbidden AppArmor profiles":
		l.inAppArmor(pod, blamesPod)
	case "forbidden sysctls":
		for i, sysctl := range context.Sysctls {
			if slices.Contains(strings.Split(l.ForbiddenDetail, ", "), sysctl.Name) {
				l.add(nil, "sysctls", []string{"spec", "securityContext", "sysctls", strconv.Itoa(i)}, sysctl.Name, policy.Redesign, nil)
			}
		}
	default:
		if blamesPod {
			l.inSharedField(nil)
		}
	}
}

func (l *locator) inAppArmor(pod *corev1.Pod, blamesPod bool) {
	const field = "appArmorProfile"
	if blamesPod {
		l.add(nil, field, ownField(nil, field), "", policy.Unset, nil)
	}
	for _, c := range policy.Containers(pod) {
		if key := appArmorAnnotation(c); strings.Contains(l.ForbiddenDetail, key+"=") {
			l.add(c, field, []string{"metadata", "annotations", key}, "", policy.Unset, nil)
		} else if l.quotes(c.Name) {
			l.add(c, field, ownField(c, field), "", policy.Unset, nil)
		}
	}
}

// inSharedField covers the fields that a pod and a container both have.
func (l *locator) inSharedField(c *policy.Container) {
	switch l.ForbiddenReason {
	case "runAsNonRoot != true":
		l.add(c, "runAsNonRoot", c.FieldPath("runAsNonRoot"), "", policy.Set, true)
	case "runAsUser=0":
		l.add(c, "runAsUser", c.FieldPath("runAsUser"), "0", policy.Unset, nil)
	case "seccompProfile":
		l.add(c, "seccompProfile.type", c.FieldPath("seccompProfile", "type"), "", policy.Set, string(corev1.SeccompProfileTypeRuntimeDefault))
	case "seLinuxOptions":
		l.add(c, "seLinuxOptions", c.FieldPath("seLinuxOptions"), "", policy.Unset, nil)
	}
}

func (l *locator) inContainer(c *policy.Container) {
	switch l.ForbiddenReason {
	case "allowPrivilegeEscalation != false":
		l.add(c, "allowPrivilegeEscalation", c.FieldPath("allowPrivilegeEscalation"), "", policy.Set, false)
	case "privileged":
		l.add(c, "privileged", c.FieldPath("privileged"), "true", policy.Redesign, nil)
	case "procMount":
		l.add(c, "procMount", c.FieldPath("procMount"), "", policy.Unset, nil)
	case "hostPort":
		for i, port := range c.Ports {
			if port.HostPort != 0 {
				l.add(c, "hostPort", c.Path("ports", strconv.Itoa(i), "hostPort"), fmt.Sprint(port.HostPort), policy.Redesign, nil)
			}
		}
	case "unrestricted capabilities":
		if own := c.Context().Capabilities; own == nil || !slices.Contains(own.Drop, "ALL") {
			l.add(c, "capabilities.drop", c.FieldPath("capabilities", "drop"), "", policy.AddItem, "ALL")
		}
		fallthrough
	case "non-default capabilities":
		_, refused, _ := strings.Cut(l.ForbiddenDetail, "must not include")
		for _, name := range c.Adds() {
			if strings.Contains(refused, strconv.Quote(string(name))) {
				l.add(c, "capabilities.add", c.FieldPath("capabilities", "add"), string(name), policy.RemoveItem, nil)
			}
		}
	default:
		l.inSharedField(c)
	}
}

// ownField leads to a field of a container's own security context, or of the pod's for nil.
func ownField(c *policy.Container, keys ...string) []string {
	if c == nil {
		return append([]string{"spec", "securityContext"}, keys...)
	}
	return append(c.Path("securityContext"), keys...)
}
