package report

import (
	"io"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/check"
)

// Whoami prints who every container will be. With why it adds the origin of each value.
func Whoami(w io.Writer, result *check.Result, _ bool, style Style) error {
	p := &printer{Style: style}
	return writeJSON(w, map[string]any{"pods": each(result.Pods, p.podJSON), "unchecked": each(result.Unchecked, p.uncheckedJSON)})
}

type policyJSON struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type admissionJSON struct {
	Outcome admit.Outcome `json:"outcome"`
	Policy  *policyJSON   `json:"policy,omitempty"`
	Message string        `json:"message,omitempty"`
}

type podJSON struct {
	subjectJSON
	Admission admissionJSON `json:"admission"`
	Pod       *corev1.Pod   `json:"pod"`
}

func (p *printer) podJSON(pod *check.Pod) podJSON {
	item := podJSON{subjectJSON{Object: pod.Workload.Ref, Task: pod.Task()}, admissionJSON{Outcome: pod.Verdict.Outcome, Message: pod.Verdict.Message}, pod.Verdict.Pod}
	if policy := pod.Verdict.Policy; policy != nil {
		item.Admission.Policy = &policyJSON{policy.Kind, policy.Name}
	}
	return item
}
