package tekton

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
	"landfall/internal/workload"
)

func tektonObjects(t *testing.T, dir string) []manifest.Object {
	t.Helper()
	var objects []manifest.Object
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".yaml" && filepath.Ext(path) != ".yml" {
			return err
		}
		text, err := os.ReadFile(path)
		if bytes.Contains(text, []byte("tekton.dev/v1")) {
			found, _ := manifest.ReadObjects(manifest.NewSource(path, text)) // a chart's template is no YAML
			objects = append(objects, found...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return NewUsage(objects).objects
}

// Each Task, Pipeline and run of the corpus gives pods, or says why it does not.
func TestCorpusExpands(t *testing.T) {
	for _, repository := range []string{"tekton-catalog", "infra-deployments", "gitops-catalog"} {
		objects := tektonObjects(t, testenv.Corpus(t, repository))
		var options Options
		options.Cluster = viewOf(t, "", nil, objects)
		counts := map[string]int{}
		for _, object := range objects {
			switch object.Kind() {
			case kindTask, kindClusterTask, kindPipeline, kindPipelineRun, kindTaskRun:
			default:
				continue
			}
			result := Expand(t.Context(), []manifest.Object{object}, options)
			if len(result.Pods)+len(result.Findings)+len(result.Unchecked) == 0 {
				t.Errorf("%s at %s gave nothing", object.Ref(), object.Position())
			}
			if object.Kind() == kindTask && repository == "tekton-catalog" && len(result.Pods) != 1 {
				t.Errorf("%s at %s gave no pod: %s", object.Ref(), object.Position(), problems(result))
			}
			tally(t, counts, object, result)
		}
		t.Log(repository, counts)
	}
}

func tally(t *testing.T, counts map[string]int, object manifest.Object, result workload.Result) {
	t.Helper()
	counts[object.Kind()]++
	counts["pods"] += len(result.Pods)
	counts["unchecked"] += len(result.Unchecked)
	for _, found := range result.Findings {
		counts[string(found.Severity)+"s"]++
		t.Logf("%s: %s", found.At, found.Message)
	}
}
