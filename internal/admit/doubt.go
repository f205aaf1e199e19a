package admit

import (
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// Doubt returns the unknown setting of a controller that decides a refusal, if it concerns only fields that the setting would fill in.
func (v *Verdict) Doubt(pod *workload.Pod) (doubt *manifest.Note) {
	for _, violation := range v.Violations {
		container := pod.Container(violation.Container)
		if container == nil || container.Doubt == nil || violation.Value != "" {
			return nil
		}
		doubt = container.Doubt
	}
	return doubt
}
