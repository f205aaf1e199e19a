package builtin

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/admit/policy"
	"landfall/internal/finding"
	"landfall/internal/workload"
)

func (s server) setDefaults(request *admit.Request) admit.Response {
	if request.Source == nil {
		return admit.Response{}
	}
	return admit.Response{Pod: gates.As(s.minor, func() *corev1.Pod { return defaulted(request.Pod).(*corev1.Pod) })}
}

// validatePod judges a pod once admission has filled it in.
func (s server) validatePod(request *admit.Request) admit.Response {
	source, written := request.Source, request.Written()
	isBare := source.Owner.Is("", "Pod")
	if source.MayBePatch && request.Partial != nil && !isBare { // its owner is listed as unchecked
		return admit.Response{}
	}
	faults := gates.As(s.minor, func() []fault.Fault {
		pod := defaulted(request.Pod).(*corev1.Pod)
		if !isBare || source.Owner.Name() == "" && pod.Name != "" {
			pod.Name = generatedSuffix
		}
		_, errs := create(pod, request.Namespace)
		return s.weighed(written, fault.Invalid(written, errs))
	})
	faults = slices.DeleteFunc(faults, func(f fault.Fault) bool { return isSettledLater(source, f) })
	if r := read(source.Owner); isBare && r != nil && r.typed != nil {
		faults = append(faults, s.faultsOfUpdate(request, r.typed, faults)...)
	}
	response := fault.Respond(request, faults)
	var entries []string
	for i, found := range response.Findings {
		f := faults[slices.IndexFunc(faults, func(f fault.Fault) bool { return strings.HasSuffix(found.Symptom, f.Entry) })]
		violation := violationOf(source, f)
		if found.Rule == finding.Invalid {
			response.Findings[i].Rule = finding.Refused
		}
		if container := source.Container(violation.Container); container != nil {
			response.Findings[i].Container = container.OwnName
		}
		if !isBare {
			response.Findings[i].Edits = nil // they are for the pod's own fields
		}
		if found.Severity == finding.Error {
			entries, response.Violations = append(entries, f.Entry), append(response.Violations, violation)
		}
	}
	if len(entries) > 0 {
		response.Refusal = fmt.Sprintf("Pod %q is invalid: %s", request.Pod.Name, admit.Aggregate(entries))
	}
	return response
}

func containerAt(source *workload.Pod, path []string) *workload.Container {
	if len(path) < 3 || path[0] != "spec" || path[1] != "containers" && path[1] != "initContainers" {
		return nil
	}
	return source.Container(source.Tree.Get(path[:3]...).Get("name").String())
}

// isSettledLater is true of a fault in a part of the pod that is not known here as it will be sent.
func isSettledLater(source *workload.Pod, f fault.Fault) bool {
	container := containerAt(source, f.Path)
	switch {
	case source.Run != nil && strings.Contains(f.Entry, "].name: Invalid value") && len(f.Path) == 4:
		return true // Tekton makes the names of its volumes and containers valid
	case container == nil:
		return false
	case strings.Contains(f.Entry, "].image: "):
		return container.ImageUnknown != "" || container.Role == workload.Injected || source.Owner.Annotation("image.openshift.io/triggers") != ""
	}
	// A step may count on the volumes of a pod template that is not in sight.
	return source.Run != nil && strings.Contains(f.Entry, "].volumeMounts[") && !strings.Contains(f.Entry, "mountPropagation")
}

// violationOf says how fix could cure a fault of a security setting.
func violationOf(source *workload.Pod, f fault.Fault) policy.Violation {
	path := f.Path
	v := policy.Violation{Text: f.Text, Entry: f.Entry, Remedy: policy.Correct}
	if container := containerAt(source, path); container != nil {
		v.Container = container.Name
	}
	if strings.Contains(f.Entry, "cannot set `allowPrivilegeEscalation`") {
		path = append(slices.Clone(path[:3]), "securityContext", "allowPrivilegeEscalation")
	}
	v.Path, v.Field = path, fault.ServerPath(path)
	if i := slices.Index(path, "securityContext"); i >= 0 && i+1 < len(path) {
		v.Field = fault.ServerPath(path[i+1:])
		if source.Tree.Get(path...).IsScalar() && !strings.Contains(f.Entry, "Unsupported value") && !strings.HasPrefix(v.Field, "sysctls") {
			v.Remedy = policy.Unset
		}
	}
	return v
}
