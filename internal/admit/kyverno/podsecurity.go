package kyverno

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

var podSecurity = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(policy.DefaultChecks(), nil) })

// controls has, for each name that an exclusion may give, words of the reason with which Pod Security refuses.
var controls = map[string]string{
	"HostProcess": "hostProcess", "Host Namespaces": "host namespaces", "Privileged Containers": "privileged", "Capabilities": "capabilities",
	"HostPath Volumes": "hostPath volumes", "Host Ports": "hostPort", "AppArmor": "AppArmor", "SELinux": "seLinuxOptions",
	"/proc Mount Type": "procMount", "Seccomp": "seccompProfile", "Sysctls": "sysctls", "Volume Types": "volume types",
	"Privilege Escalation": "allowPrivilegeEscalation", "Running as Non-root": "runAsNonRoot", "Running as Non-root user": "runAsUser=0",
}

func checkPodSecurity(block *manifest.Node, s *engine.Subject) (*engine.Denial, error) {
	evaluator, err := podSecurity()
	level, levelErr := api.ParseLevel(block.Get("level").String())
	version, versionErr := api.ParseVersion(cmp.Or(block.Get("version").String(), "latest"))
	var pod corev1.Pod
	holder := engine.Field(s.Value(), "spec", "jobTemplate")
	if holder == nil {
		holder = s.Value()
	}
	fields, isTemplate := engine.Field(holder, "spec", "template").(map[string]any)
	if !isTemplate {
		fields = s.Value()
	}
	if err := cmp.Or(err, levelErr, versionErr, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod)); err != nil {
		return nil, engine.Unknown(err.Error())
	}
	standard := api.LevelVersion{Level: level, Version: version}
	failures := func(pod *corev1.Pod) []policy.CheckResult {
		return slices.DeleteFunc(evaluator.EvaluatePod(standard, &pod.ObjectMeta, &pod.Spec), func(result policy.CheckResult) bool { return result.Allowed })
	}
	var reasons []string
	for _, failure := range failures(&pod) {
		rest, words, err := withoutExcluded(pod, failure.ForbiddenReason, block.Get("exclude").Items())
		if err != nil {
			return nil, err
		}
		if words == "" || slices.ContainsFunc(failures(rest), func(left policy.CheckResult) bool { return strings.Contains(left.ForbiddenReason, words) }) {
			reasons = append(reasons, failure.ForbiddenReason+" ("+failure.ForbiddenDetail+")")
		}
	}
	if len(reasons) == 0 {
		return nil, nil
	}
	return &engine.Denial{Message: fmt.Sprintf("it violates PodSecurity %q: %s", standard, strings.Join(reasons, ", ")), At: s.Written.Nearest("spec")}, nil
}

// withoutExcluded takes out of a pod what the exclusions of one control cover: containers by image, or else the pod's own fields.
func withoutExcluded(pod corev1.Pod, reason string, exclusions []*manifest.Node) (_ *corev1.Pod, words string, _ error) {
	for _, exclusion := range exclusions {
		own, known := controls[exclusion.Get("controlName").String()]
		if known && !strings.Contains(reason, own) {
			continue
		}
		if !known || exclusion.Get("restrictedField") != nil {
			return nil, "", engine.Unknown("landfall does not follow its exclusion of " + exclusion.Get("controlName").String())
		}
		words = own
		images := exclusion.Get("images").Strings()
		if len(images) == 0 {
			pod = corev1.Pod{Spec: corev1.PodSpec{Containers: pod.Spec.Containers, InitContainers: pod.Spec.InitContainers, SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}}
		}
		excluded := func(container corev1.Container) bool { return matchesAny(images, container.Image) }
		pod.Spec.Containers = slices.DeleteFunc(slices.Clone(pod.Spec.Containers), excluded)
		pod.Spec.InitContainers = slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), excluded)
	}
	return &pod, words, nil
}
