package tekton

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// overridesOf returns the run's list of settings for single steps or sidecars.
func (t *taskRun) overridesOf(role workload.Role) *manifest.Node {
	holder := t.override()
	if !t.inPipeline() {
		holder = t.holder
	}
	return first(holder.Get(string(role)+"Specs"), holder.Get(string(role)+"Overrides"))
}

func resourcesIn(container *manifest.Node) *manifest.Node {
	return first(container.Get("computeResources"), container.Get("resources"))
}

// resources returns the requests and limits of a step or sidecar.
func (t *taskRun) resources(role workload.Role, written *manifest.Node) *manifest.Node {
	own := overlay(resourcesIn(written), resourcesIn(named(t.overridesOf(role), written.Get("name").String())))
	if role != workload.Step {
		return own
	}
	spec := t.definition.Get("spec")
	whole := first(t.override().Get("computeResources"), t.holder.Get("computeResources"))
	if whole == nil {
		return overlay(resourcesIn(spec.Get("stepTemplate")), own)
	}
	// Each step has the task's limits, and an equal share of its requests.
	shares := first(whole.Get("requests"), whole.Get("limits")).MapChildren(func(request *manifest.Node) *manifest.Node {
		amount, err := resource.ParseQuantity(request.Text)
		if err != nil {
			return request
		}
		steps := int64(len(spec.Get("steps").Items()))
		share := resource.NewQuantity(amount.Value()/steps, amount.Format)
		if request.Key == "cpu" {
			share = resource.NewMilliQuantity(amount.MilliValue()/steps, amount.Format)
		}
		return manifest.NewString(share.String(), request.At)
	})
	return mapping(whole.At, "limits", whole.Get("limits"), "requests", shares)
}
