// Package tekton is Tekton's admission webhook: strict decoding, then Tekton's own defaults and validation, in each API version.
// The objects of Tekton Triggers are judged by rules of our own, and the runs in their templates like any other.
//
// What only a run and its definitions together show is for workload/tekton.
package tekton

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
)

const (
	pipelinesGroup = "tekton.dev"
	triggersGroup  = "triggers.tekton.dev"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	installed := sync.OnceValue(func() *webhook { return newWebhook(view.Tekton()) })
	return []admit.Step{{Phase: admit.Decoding, Run: func(request *admit.Request) admit.Response {
		if group := request.Object().Group(); group != pipelinesGroup && group != triggersGroup {
			return admit.Response{}
		}
		return installed().respond(request)
	}}}
}

// judged goes by settings and content, since overlays repeat most of their objects.
var judged once.Map[[sha256.Size]byte, []fault.Fault]

func (w *webhook) respond(request *admit.Request) admit.Response {
	object := request.Object()
	if task := object.Find(isTooLargeToMerge); task != nil {
		reason := fmt.Sprintf("its stepTemplate gives its steps more than %d fields in all, which is too many to validate", maxMergedFields)
		return admit.Response{Unchecked: []finding.Unchecked{{At: task.At, Reason: reason, Blocking: true}}}
	}
	faults, err := judged.Do(sha256.Sum256(slices.Concat(w.identity, object.JSON())), func() (faults []fault.Fault, err error) {
		err = parallel.Guard(func() error {
			faults = w.faultsOf(object)
			return nil
		})
		return faults, err
	})
	if err != nil {
		return admit.Response{Unchecked: []finding.Unchecked{{At: object.At, Reason: "Tekton's validation failed on it; look for an empty item in a list", Blocking: true}}}
	}
	response := fault.Respond(request, faults)
	for i, found := range response.Findings {
		response.Findings[i].Message = strings.Replace(found.Message, "the API server ", "Tekton ", 1)
	}
	return response
}

// maxMergedFields bounds Tekton's validation, which merges the template into each step in quadratic time.
const maxMergedFields = 20_000

func isTooLargeToMerge(task *manifest.Node) bool {
	template := task.Get("stepTemplate")
	return template != nil && template.Count()*len(task.Get("steps").Items()) > maxMergedFields
}

func (w *webhook) faultsOf(object manifest.Object) []fault.Fault {
	if object.Group() == triggersGroup {
		return w.triggerFaults(object)
	}
	return w.pipelineFaults(object)
}
