package tekton

import (
	"slices"
	"strings"

	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// otherName returns the path from its map of a field that v1 and v1beta1 have under different names.
func otherName(object manifest.Object, path []string) []string {
	key := path[len(path)-1]
	renamed := map[string]string{
		"taskPodTemplate": "podTemplate", "taskServiceAccountName": "serviceAccountName", "stepOverrides": "stepSpecs", "sidecarOverrides": "sidecarSpecs",
	}
	isV1, onRun := strings.HasSuffix(object.APIVersion(), "/v1"), object.Kind() == "PipelineRun" && len(path) == 2
	inStep := len(path) > 2 && (path[len(path)-2] == "stepTemplate" || slices.Contains([]string{"steps", "sidecars", "stepSpecs", "sidecarSpecs", "stepOverrides"}, path[len(path)-3]))
	if inStep {
		renamed = map[string]string{"resources": "computeResources"}
	}
	switch {
	case isV1 && onRun && (key == "podTemplate" || key == "serviceAccountName"):
		return []string{"taskRunTemplate", key}
	case isV1 && onRun && key == "timeout":
		return []string{"timeouts", "pipeline"}
	}
	for beta, stable := range renamed {
		if isV1 && key == beta {
			return []string{stable}
		} else if !isV1 && key == stable && (inStep || slices.Contains(path, "taskRunSpecs") || strings.HasSuffix(key, "Specs")) {
			return []string{beta}
		}
	}
	return nil
}

// weighStrays keeps the unknown fields and mistyped values that this Tekton refuses, and adds what is known of Tekton to their advice.
func (w *webhook) weighStrays(object manifest.Object, strays []fault.Fault) (kept []fault.Fault) {
	for _, f := range strays {
		switch f.Class { //nolint:exhaustive // the rest stand as they are
		case fault.Unmergeable: // Tekton's lists are replaced whole
			continue
		case fault.Unfilled:
			// Those of a container are reported of its pod.
			ofPod := slices.ContainsFunc(f.Path, func(key string) bool {
				return key == "securityContext" || strings.HasSuffix(strings.ToLower(key), "resources")
			})
			if text := object.Get(f.Path...).String(); strings.Contains(text, "$(params.") && !placeholder.In(text) && !ofPod {
				f = wrong(f.Path, fault.ServerPath(f.Path)+" cannot take a parameter", "write the value itself")
			}
		case fault.Unknown:
			if isOnlyMiscased(f) || !w.Has(cluster.TektonStable) && !f.Sure {
				continue
			}
			f = w.explainUnknown(object, f)
		}
		kept = append(kept, f)
	}
	return kept
}

// isOnlyMiscased allows for an embedded spec, which has no schema, and which the webhook reads in any case.
func isOnlyMiscased(f fault.Fault) bool {
	return isMiscased(f) && (slices.Contains(f.Path, "taskSpec") || slices.Contains(f.Path, "pipelineSpec"))
}

func isMiscased(f fault.Fault) bool {
	if len(f.Edits) != 1 {
		return false
	}
	meant, _ := f.Edits[0].Value.(string)
	return strings.EqualFold(meant, f.Path[len(f.Path)-1])
}

func (w *webhook) explainUnknown(object manifest.Object, f fault.Fault) fault.Fault {
	holder, key := f.Path[:len(f.Path)-1], f.Path[len(f.Path)-1]
	switch other := otherName(object, f.Path); {
	case other != nil:
		home := slices.Concat(holder, other)
		f.Fix, f.Edits = "in "+object.APIVersion()+" it is "+strings.Join(other, "."), nil
		if object.Get(home...) == nil {
			f.Edits = []finding.Edit{{Path: f.Path, Action: finding.Remove}, {Path: home, Action: finding.Set, Value: object.Get(f.Path...).Value()}}
		}
	case key == "taskRunTemplate":
		f.Fix = "move its fields up to spec, or use " + pipelinesGroup + "/v1"
	case !w.Has(cluster.TektonStable):
		f.Doubt = w.olderRules()
	case !f.Sure && w.Has(cluster.TektonAfterLinked) && !slices.Contains(f.Path, "securityContext"):
		f.Doubt = &manifest.Note{Text: "Tekton v1.16 has no such field, and a later release may; set tektonVersion in the settings"}
	}
	return f
}
