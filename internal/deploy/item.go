package deploy

import (
	"encoding/base64"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Kinds, as schema.GroupKind prints them.
const (
	secretKind      = "Secret"
	configMapKind   = "ConfigMap"
	namespaceKind   = "Namespace"
	podKind         = "Pod"
	claimKind       = "PersistentVolumeClaim"
	quotaKind       = "ResourceQuota"
	limitsKind      = "LimitRange"
	deploymentKind  = "Deployment.apps"
	daemonSetKind   = "DaemonSet.apps"
	statefulSetKind = "StatefulSet.apps"
	jobKind         = "Job.batch"
	crdKind         = "CustomResourceDefinition.apiextensions.k8s.io"
)

func holdsData(kind string) bool { return kind == secretKind || kind == configMapKind }

// item is one object on its way to the cluster, or out of it.
type item struct {
	Change
	source  manifest.Object
	address kube.Address
	stage   stage
	hook    *hook    // nil for a plain object
	release *release // that the object comes from, or nil
	record  *release // whose record the object is, or nil

	desired *kube.Object // what is sent; nil for an object to prune
	live    *kube.Object // nil while the cluster has none
	preview *kube.Object // the dry run's answer

	secret        pathSet      // fields of desired that must not be shown
	generated     pathSet      // fields of desired that are made up at each render
	again, unsure *kube.Object // desired, as Input's renders of those names have it

	// needs are objects of this run that must be applied before the dry run can work.
	needs []*item
	// verified says that the dry run is done, and write that there is something to send.
	verified, write bool
	// rolling says that a wait has seen it unhealthy, and healthy that one has ended well for it.
	rolling, healthy bool
	// succeedsHelm says that Helm's fields of it become landfall's.
	succeedsHelm bool
	// Of a hook: its release was installed before; it is as its last run was; it has been deleted after this one.
	upgrade, asBefore, removed bool
	// obstacle is why the last dry run failed.
	obstacle error
}

// identity tells objects apart, whichever API version they are written in.
type identity struct{ kind, namespace, name string }

func (it *item) kind() string { return it.address.GroupKind().String() }

func (it *item) identity() identity {
	return identity{it.kind(), it.address.Namespace, it.address.Name}
}

func (it *item) errorf(format string, args ...any) *manifest.Error {
	err := manifest.Errorf(it.source.Nearest("metadata", "name"), format, args...)
	err.Object = it.Object
	return err
}

func (it *item) fail(err *manifest.Error) { it.State, it.Err = Failed, err }

func newItem(source manifest.Object) *item {
	it := &item{Change: Change{Action: Create, State: Pending}, source: source, desired: normalize(source)}
	it.address.GroupVersionKind = schema.FromAPIVersionAndKind(source.APIVersion(), source.Kind())
	it.address.Name = source.Name()
	it.hook = hookOf(it)
	it.stage = it.stageIn(mainPhase)
	return it
}

func (it *item) rename(name string) {
	it.address.Name = name
	it.desired.SetName(name)
}

// validate refuses what server-side apply has no way to send.
func (it *item) validate() *manifest.Error {
	if it.address.Name == "" {
		return it.errorf("the object has no name").WithHint("give it metadata.name: generateName would make a new object at each apply")
	}
	if namespace := it.source.Namespace(); namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return it.errorf("the namespace is not a valid name").WithHint("use lower-case letters, digits and hyphens")
	}
	if strings.ContainsAny(it.source.APIVersion(), "?#% ") || strings.Contains(it.source.APIVersion(), "..") || it.address.Version == "" {
		return it.errorf("%q is not an apiVersion", it.source.APIVersion())
	}
	for _, field := range []string{"labels", "annotations"} {
		for _, entry := range it.source.Get("metadata", field).Fields() {
			if !entry.Is(manifest.String) && !entry.Is(manifest.Timestamp) && !entry.IsNull() {
				err := it.errorf("metadata.%s.%s is not a string", field, entry.Key).WithHint("put the value in quotes")
				err.At = entry.At
				return err
			}
		}
	}
	return nil
}

// normalize returns the object as it is sent: without what only the server
// may set, and with no stringData, whose keys server-side apply never removes.
func normalize(source manifest.Object) *kube.Object {
	content, _ := source.Value().(map[string]any)
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
		unstructured.RemoveNestedField(content, "metadata", field)
	}
	unstructured.RemoveNestedField(content, "metadata", "annotations", lastApplied)
	object := &kube.Object{Object: content}
	switch object.GroupVersionKind().GroupKind().String() {
	case secretKind:
		joinLines(child(content, "data"))
		foldStringData(content)
	case configMapKind:
		joinLines(child(content, "binaryData"))
	case "ClusterRole.rbac.authorization.k8s.io":
		if content["aggregationRule"] != nil {
			delete(content, "rules") // the usual `rules: []` would conflict with the controller that fills them
		}
	}
	return object
}

// joinLines spells base64 as the server does. kustomize breaks it into lines.
func joinLines(encoded map[string]any) {
	for key, value := range encoded {
		if text, isText := value.(string); isText {
			encoded[key] = strings.ReplaceAll(text, "\n", "")
		}
	}
}

func foldStringData(secret map[string]any) {
	texts := child(secret, "stringData")
	for key, value := range texts {
		text, isText := value.(string)
		if !isText && value != nil {
			continue // the server names the field in its refusal
		}
		ensureChild(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
		delete(texts, key)
	}
	if len(texts) == 0 {
		delete(secret, "stringData")
	}
}

// setMetadata sets one label or annotation.
func setMetadata(object *kube.Object, field, key, value string) {
	ensureChild(ensureChild(object.Object, "metadata"), field)[key] = value
}

// metadata returns one label or annotation of an object, which may be nil.
func metadata(object *kube.Object, field, key string) string {
	return stringAt(object, "metadata", field, key)
}

func stringAt(object *kube.Object, path ...string) string {
	if object == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}
