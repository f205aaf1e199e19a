package tekton

import (
	"reflect"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/apis/pipeline/v1alpha1"
	"github.com/tektoncd/pipeline/pkg/apis/pipeline/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"knative.dev/pkg/apis"

	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// A resource is an object in one of Tekton's Go types.
type resource interface {
	runtime.Object
	metav1.Object
	apis.Defaultable
	apis.Validatable
}

// served returns an empty object for each version of each kind.
//
//nolint:staticcheck // manifests still have the deprecated versions
func served() map[string]map[string]resource {
	return map[string]map[string]resource{
		"Task":               {"v1": &v1.Task{}, "v1beta1": &v1beta1.Task{}},
		"TaskRun":            {"v1": &v1.TaskRun{}, "v1beta1": &v1beta1.TaskRun{}},
		"Pipeline":           {"v1": &v1.Pipeline{}, "v1beta1": &v1beta1.Pipeline{}},
		"PipelineRun":        {"v1": &v1.PipelineRun{}, "v1beta1": &v1beta1.PipelineRun{}},
		"ClusterTask":        {"v1beta1": &v1beta1.Task{}},
		"CustomRun":          {"v1beta1": &v1beta1.CustomRun{}},
		"StepAction":         {"v1beta1": &v1beta1.StepAction{}, "v1alpha1": &v1alpha1.StepAction{}},
		"VerificationPolicy": {"v1alpha1": &v1alpha1.VerificationPolicy{}},
	}
}

var versionUnknown = manifest.Note{Text: "it depends on Tekton's version; set tektonVersion in the settings"}

func (w *webhook) pipelineFaults(object manifest.Object) []fault.Fault {
	_, version := manifest.SplitAPIVersion(object.APIVersion())
	typed := served()[object.Kind()][version]
	if typed == nil {
		return w.unserved(object, version)
	}
	tree, strays := fault.Strays(manifest.Object{Node: object.Without("status")}, builtin.ShapeOf(reflect.TypeOf(typed)))
	// What is left of an object that has lost a field may break rules that the whole does not.
	whole := !slices.ContainsFunc(strays, func(f fault.Fault) bool { return len(f.Edits) != 1 && f.Class != fault.Unmergeable })
	faults := w.weighStrays(object, strays)
	if object.Kind() == "ClusterTask" && w.Has(cluster.TektonWithoutClusterTasks) {
		faults = append(faults, w.clusterTaskFault([]string{"kind"}))
	}
	if err := tree.Decode(typed); err != nil {
		return append(faults, fault.Fault{Class: fault.Mistyped, Path: []string{"spec"}, Text: "it cannot be decoded", Entry: "cannot decode incoming new object", Fix: "check the types of its values"})
	}
	if prefix := typed.GetGenerateName(); typed.GetName() == "" && prefix != "" {
		const longestPrefix = 58
		typed.SetName(prefix[:min(len(prefix), longestPrefix)] + "xxxxx")
	}
	return append(faults, w.validate(object, typed, whole)...)
}

func (w *webhook) unserved(object manifest.Object, version string) []fault.Fault {
	kind, versions := object.Kind(), served()[object.Kind()]
	removedIn := map[string]cluster.TektonRelease{"Condition": cluster.TektonWithoutAlpha, "PipelineResource": cluster.TektonWithoutResources, "Run": cluster.TektonStable}
	switch release, removed := removedIn[kind]; {
	case fault.IsUnfilled(object.Get("apiVersion")), version == "v1alpha1" && !w.Has(max(cluster.TektonWithoutAlpha, release)):
		return nil
	case removed:
		gone := wrong([]string{"kind"}, "the kind "+kind+" was removed", "use workspaces, results, when or a CustomRun in its place")
		if w.Version == "" && release >= cluster.TektonStable { // releases that are in use have it
			gone.Doubt = &versionUnknown
		}
		return []fault.Fault{gone}
	case versions == nil:
		var kinds []string
		for known := range served() {
			kinds = append(kinds, known)
		}
		slices.Sort(kinds)
		f := wrong([]string{"kind"}, pipelinesGroup+" has no kind "+kind, "correct kind or apiVersion")
		if near, ok := manifest.Closest(kind, kinds); ok {
			f.Fix = "did you mean " + near + "?"
		} else if slices.Contains(triggerKinds(), kind) {
			f.Fix = "write apiVersion: " + triggersGroup + "/v1beta1"
		} else {
			f.Doubt = &versionUnknown
		}
		return []fault.Fault{f}
	}
	newest := "v1"
	for _, older := range []string{"v1beta1", "v1alpha1"} {
		if versions[newest] == nil {
			newest = older
		}
	}
	return []fault.Fault{wrong([]string{"apiVersion"}, kind+" is not served in "+object.APIVersion(), "use "+pipelinesGroup+"/"+newest)}
}

func (w *webhook) clusterTaskFault(path []string) fault.Fault {
	gone := wrong(path, "ClusterTask was removed in Tekton v1.0", "make it a Task, and refer to it with the cluster resolver")
	if w.Version == "" {
		gone.Doubt = &versionUnknown
	}
	return gone
}

func wrong(path []string, text, fix string) fault.Fault {
	return fault.Fault{Path: path, Text: text, Entry: text, Fix: fix}
}

// validate runs Tekton's own code.
func (w *webhook) validate(object manifest.Object, typed resource, whole bool) (faults []fault.Fault) {
	errs := errorsUnder(w.configured, typed)
	certain := errs
	if len(errs) > 0 && w.lenient != nil {
		certain = errorsUnder(w.lenient, typed)
	}
	for _, err := range errs {
		says := func(phrases ...string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Message, phrase) })
		}
		always := slices.ContainsFunc(certain, func(other *apis.FieldError) bool { return other.Message == err.Message })
		switch {
		case says("cycle detected", "couldn't add link", "expects workspace with name"): // workload/tekton says these with their causes
			continue
		case !whole && says("missing field", "got neither", "got none", "non-existent", "undefined"):
			continue
		case !w.Has(cluster.TektonStable) && (!always || says("must not set")):
			continue
		}
		for _, f := range faultsOf(object, err) {
			switch {
			case says("custom task ref must specify") && object.Get(f.Path...).Get("kind").String() == "ClusterTask":
				if !w.Has(cluster.TektonWithoutClusterTasks) {
					continue
				}
				f = w.clusterTaskFault(append(f.Path, "kind"))
			case !w.Has(cluster.TektonStable) && !isAgeless(err.Message):
				f.Doubt = w.olderRules()
			case !always:
				f.Doubt = &manifest.Note{Text: "it depends on Tekton's settings; give the ConfigMaps feature-flags and config-defaults with --cluster"}
			}
			faults = append(faults, f)
		}
	}
	return faults
}

// isAgeless is true of the rules that Tekton has had since before v0.22.
func isAgeless(message string) bool {
	return strings.HasPrefix(message, "non-existent variable") && !strings.Contains(message, "results") && !strings.Contains(message, "$(workspaces") ||
		strings.HasPrefix(message, "expected exactly one, got both") || message == "script cannot be used with command"
}

func (w *webhook) olderRules() *manifest.Note {
	return &manifest.Note{Text: "this is a rule of Tekton v1, and the cluster is taken to have " + w.Version}
}
