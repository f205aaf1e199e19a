package plugins

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/testenv"
)

var (
	labSeed     = flag.Uint64("seed", 1, "the seed of the mistakes that are sent to the lab")
	labMistakes = flag.Int("mistakes", 3000, "how many are sent")
)

func TestLabJudgesObjectsAlike(t *testing.T)    { agreeWithLab(t, "1.34") }
func TestLab124JudgesObjectsAlike(t *testing.T) { agreeWithLab(t, "1.24") }

// agreeWithLab sends each distinct object of the corpus that has a built-in kind or a definition there to a real server, and then copies with one mistake each.
func agreeWithLab(t *testing.T, version string) {
	testenv.Full(t)
	config, err := clientcmd.BuildConfigFromFlags("", testenv.Lab(t, version))
	must(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	must(t, err)
	given, err := cluster.Load(t.Context(), cluster.Options{Sources: []string{"kubernetes-" + version}})
	must(t, err)
	objects, definitions := corpusObjects(t)
	view := given.With(definitions, "default")
	server := admit.New(view, All()...)
	server.StandingOf = func(manifest.Object) admit.Standing { return admit.Standing{ServerSide: true} }

	random, whole := rand.New(rand.NewPCG(*labSeed, 0)), len(objects)
	for range *labMistakes {
		objects = append(objects, withMistake(random, objects[random.IntN(whole)]))
	}
	counts := map[string]int{}
	judge := func(i int, object manifest.Object) {
		refusal := askServer(t, client, view, object, "All")
		findings := server.Store(object, admit.Request{Namespace: "default"}).Findings
		isError := slices.ContainsFunc(findings, func(found finding.Finding) bool { return found.Severity == finding.Error })
		verdict := "agreed"
		switch {
		case refusal == nil && isError:
			verdict = "false"
			t.Errorf("%s: the server accepts it: %s; %s", object.At, findings[0].Message, findings[0].Symptom)
		case refusal != nil && len(findings) == 0:
			verdict = "missed"
			t.Logf("%s: missed: %.300s", object.At, refusal)
		case refusal != nil && !isError:
			verdict = "only warned"
			t.Logf("%s: only warned: %.300s", object.At, refusal)
		case refusal != nil:
			verdict = "caught"
		}
		counts[fmt.Sprintf("%s (mistake %t)", verdict, i >= whole)]++
		counts[verdict]++
	}
	// A definition that is installed would be judged as an update.
	for _, ofDefinitions := range []bool{true, false} {
		for i, object := range objects {
			if isDefinition(object) == ofDefinitions {
				judge(i, object)
			}
		}
		if ofDefinitions {
			install(t, client, view, definitions)
		}
	}
	t.Logf("%d objects and %d mistakes: %v", whole, *labMistakes, counts)
	if counts["missed"]*100 > counts["caught"] {
		t.Errorf("%d refusals were missed, and %d caught", counts["missed"], counts["caught"])
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isDefinition(object manifest.Object) bool {
	return object.APIVersion() == "apiextensions.k8s.io/v1" && object.Kind() == "CustomResourceDefinition"
}

func install(t *testing.T, client *rest.RESTClient, view *cluster.View, definitions []manifest.Object) {
	for _, definition := range definitions {
		must(t, askServer(t, client, view, definition))
		t.Cleanup(func() { client.Delete().AbsPath(pathOf(view, definition)).Do(context.Background()) })
	}
	for _, definition := range definitions {
		must(t, wait.PollUntilContextTimeout(t.Context(), time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
			stored, err := client.Get().AbsPath(pathOf(view, definition)).DoRaw(ctx)
			return bytes.Contains(stored, []byte("InitialNamesAccepted")), err
		}))
	}
}

func pathOf(view *cluster.View, object manifest.Object) string {
	resource, namespaced := celpolicy.ResourceOf(view, object)
	path := "/apis/" + object.APIVersion()
	if object.Group() == "" {
		path = "/api/v1"
	}
	if namespaced {
		path += "/namespaces/default"
	}
	return path + "/" + resource.Resource + "/" + object.Name()
}

// askServer returns the server's refusal of an apply.
func askServer(t *testing.T, client *rest.RESTClient, view *cluster.View, object manifest.Object, dryRun ...string) error {
	request := client.Patch(types.ApplyPatchType).AbsPath(pathOf(view, object)).Param("fieldManager", "test").Param("fieldValidation", "Strict")
	for _, stage := range dryRun {
		request.Param("dryRun", stage)
	}
	err := request.Body(object.JSON()).Do(t.Context()).Error()
	if err != nil && apierrors.ReasonForError(err) == "" && !apierrors.IsInternalError(err) {
		t.Fatal(err)
	}
	return err
}

// corpusObjects returns the distinct objects that hold no placeholder, under names that the lab does not have, and the definitions that they need.
// A Pod is left out: it is stored by Admit, which has a test of its own.
func corpusObjects(t *testing.T) (objects, definitions []manifest.Object) {
	for _, name := range []string{"argo-cd", "cluster-api-azure", "gitops-catalog", "infra-deployments", "k8s-gitops", "kubeflow-manifests",
		"kustomize-examples", "microservices-demo", "tekton-catalog", "treasuremap"} {
		must(t, filepath.WalkDir(testenv.Corpus(t, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".yaml" {
				return err
			}
			text, err := os.ReadFile(path)
			found, _ := manifest.ReadObjects(manifest.NewSource(path, text)) // many are templates or patches
			objects = append(objects, slices.DeleteFunc(found, isLeftOut)...)
			return err
		}))
	}
	objects, definitions = withDefinitions(objects)
	for i, object := range objects {
		objects[i].Node = object.Without("metadata", "namespace").Without("metadata", "uid").Without("metadata", "resourceVersion").Without("status")
		if object.Kind() != "APIService" && !isDefinition(object) {
			objects[i].Node = objects[i].With(manifest.NewString("x"+object.Name(), object.At), "metadata", "name")
		}
	}
	return once.DropRepeatsBy(objects, func(object manifest.Object) string { return string(object.JSON()) }), definitions
}

// withDefinitions drops the objects whose kind nothing defines, and returns one definition of each other kind.
func withDefinitions(all []manifest.Object) (objects, definitions []manifest.Object) {
	byKind := map[schema.GroupKind]manifest.Object{}
	for _, object := range all {
		// Other tests install Tekton's.
		if group := object.Get("spec", "group").String(); isDefinition(object) && object.Get("spec", "versions", "0", "schema") != nil && !strings.HasSuffix(group, "tekton.dev") {
			byKind[schema.GroupKind{Group: group, Kind: object.Get("spec", "names", "kind").String()}] = manifest.Object{Node: object.Without("spec", "conversion").Without("status")}
		}
	}
	for _, object := range all {
		definition, defined := byKind[kindOf(object).GroupKind()]
		if defined {
			definitions = append(definitions, definition)
		}
		if defined || isDefinition(object) || legacyscheme.Scheme.Recognizes(kindOf(object)) {
			objects = append(objects, object)
		}
	}
	return objects, once.DropRepeatsBy(definitions, manifest.Object.Name)
}

func isLeftOut(object manifest.Object) bool {
	return object.Kind() == "Pod" || object.Name() == "" || strings.ContainsAny(object.Name(), "/%") ||
		object.Get("sops") != nil || object.Get("spec", "clusterIP").String() != "" && object.Get("spec", "clusterIP").String() != "None" ||
		object.Get("metadata", "name").Kind != manifest.String || isUnfilled(object) && !isDefinition(object)
}

func isUnfilled(object manifest.Object) bool {
	return object.Find(func(node *manifest.Node) bool {
		return len(node.Text) < 100 && fault.IsUnfilled(node) || strings.Contains(node.Text, "REPLACE")
	}) != nil
}

// withMistake changes one field, other than those that say where the object goes.
func withMistake(random *rand.Rand, object manifest.Object) manifest.Object {
	var paths [][]string
	var gather func(node *manifest.Node, path []string)
	gather = func(node *manifest.Node, path []string) {
		for i, child := range node.Children {
			own := append(slices.Clone(path), child.Key)
			if node.Kind == manifest.List {
				own[len(path)] = strconv.Itoa(i)
			}
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata name"}, strings.Join(own, " ")) {
				paths = append(paths, own)
			}
			gather(child, own)
		}
	}
	gather(object.Node, nil)
	if len(paths) == 0 {
		return object
	}
	path := paths[random.IntN(len(paths))]
	node, last := object.Get(path...), len(path)-1
	word := func(text string) *manifest.Node {
		return &manifest.Node{Kind: manifest.ScalarKind(text), Text: text, At: node.At}
	}
	values := []*manifest.Node{
		word("-1"), word("0"), word("70000"), word("true"), word("1.5"), word("null"), manifest.NewString("", node.At), manifest.NewString("Not_a name", node.At),
		manifest.NewString(strings.ToUpper(node.Text), node.At), manifest.NewList(node.At, node.Named("")), manifest.NewMap(node.At), manifest.NewList(node.At),
	}
	switch choice := random.IntN(len(values) + 6); {
	case choice < len(values):
		object.Node = object.With(values[choice], path...)
	case choice%3 == 0 || node.Key == "":
		object.Node = object.Without(path...)
	case choice%3 == 1:
		object.Node = object.Without(path...).With(node, append(slices.Clone(path[:last]), node.Key+"s")...)
	case node.Is(manifest.List) && len(node.Children) > 0:
		object.Node = object.With(node.Appended(node.Index(0)), path...)
	}
	return object
}

func kindOf(object manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
}
