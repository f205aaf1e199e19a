package helm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/version"

	"landfall/internal/render/versions"
)

// This file holds the objects that templates see: .Capabilities, .Files and .Chart.
// Templates call their methods by name.

// DefaultKubeVersion is what Helm 4.2.0 assumes without a cluster.
const DefaultKubeVersion = "v1.36.0"

// builtinAPIs is what Helm 4.2.0 assumes that every cluster serves.
const builtinAPIs = `v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1
admissionregistration.k8s.io/v1beta1 internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 apps/v1beta2
authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 authorization.k8s.io/v1
authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 batch/v1 batch/v1beta1 certificates.k8s.io/v1
certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1
coordination.k8s.io/v1 discovery.k8s.io/v1 discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1
extensions/v1beta1 flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1
flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3 networking.k8s.io/v1
networking.k8s.io/v1beta1 node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 policy/v1beta1
rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1
resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha2
scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1 storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1
storagemigration.k8s.io/v1beta1 apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1`

type capabilities struct {
	KubeVersion kubeVersion
	APIVersions apiVersions
	HelmVersion helmVersion
}

// helmVersion has Helm's fields in Helm's order: charts search its printed form.
type helmVersion struct {
	Version           string `json:"version,omitempty"`
	GitCommit         string `json:"git_commit,omitempty"`
	GitTreeState      string `json:"git_tree_state,omitempty"`
	GoVersion         string `json:"go_version,omitempty"`
	KubeClientVersion string `json:"kube_client_version"`
}

func newCapabilities(helm versions.Version, wanted string, extraAPIs []string, exact bool) (*capabilities, error) {
	wanted = "v" + strings.TrimPrefix(cmp.Or(wanted, DefaultKubeVersion), "v")
	parsed, err := version.ParseGeneric(wanted)
	if err != nil {
		return nil, fmt.Errorf("%q is not a Kubernetes version such as 1.34.0", wanted)
	}
	var apis []string
	if !exact {
		apis = strings.Fields(builtinAPIs)
	}
	for _, list := range extraAPIs {
		apis = append(apis, strings.Split(list, ",")...)
	}
	return &capabilities{
		KubeVersion: kubeVersion{
			Version: wanted, Major: strconv.Itoa(int(parsed.Major())), Minor: strconv.Itoa(int(parsed.Minor())),
			numbers: "v" + parsed.String(),
		},
		APIVersions: apis,
		HelmVersion: helmVersion{Version: "v" + versions.Helm.Or(helm).String(), GitTreeState: "clean", GoVersion: runtime.Version(), KubeClientVersion: "v1.36"},
	}, nil
}

type kubeVersion struct {
	Version      string
	numbers      string // without a vendor's suffix
	Major, Minor string
}

func (v *kubeVersion) String() string     { return v.numbers }
func (v *kubeVersion) GitVersion() string { return v.Version }

type apiVersions []string

func (v apiVersions) Has(api string) bool { return slices.Contains(v, api) }

// rootValues is the type of .Values and of the top-level dot. Charts tell it from a plain map with typeOf.
type rootValues map[string]any

func (v rootValues) AsMap() map[string]any { return v }
func (v rootValues) YAML() string          { return toYAML(v) + "\n" }

func (v rootValues) Table(name string) (rootValues, error) {
	if found, ok := typedAt[table](v, name); ok {
		return found, nil
	}
	return nil, fmt.Errorf("%q is not a table", name)
}

func (v rootValues) PathValue(name string) (any, error) {
	value, found := valueAt(table(v), strings.Split(name, "."))
	if _, isTable := value.(table); isTable || !found {
		return nil, fmt.Errorf("%q is not a value", name)
	}
	return value, nil
}

// typeOf names a value's type as Helm's program does, which has its own types in a package.
func typeOf(value any, pack string) string {
	switch value.(type) {
	case rootValues:
		return pack + ".Values"
	case chartFiles:
		return "engine.files"
	case *capabilities:
		return "*" + pack + ".Capabilities"
	case apiVersions:
		return pack + ".VersionSet"
	}
	return fmt.Sprintf("%T", value)
}

type chartFiles map[string][]byte

func (f chartFiles) Get(name string) string      { return string(f[name]) }
func (f chartFiles) GetBytes(name string) []byte { return append([]byte{}, f[name]...) }

func (f chartFiles) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob matches every file if the pattern is malformed, as Helm does.
func (f chartFiles) Glob(pattern string) chartFiles {
	matcher, err := glob.Compile(pattern, '/')
	matched := chartFiles{}
	for name, data := range f {
		if err != nil || matcher.Match(name) {
			matched[name] = data
		}
	}
	return matched
}

func (f chartFiles) AsConfig() string {
	return f.byBaseName(func(data []byte) string { return string(data) })
}

func (f chartFiles) AsSecrets() string { return f.byBaseName(base64.StdEncoding.EncodeToString) }

func (f chartFiles) byBaseName(encode func([]byte) string) string {
	encoded := make(map[string]string, len(f))
	for name, data := range f {
		encoded[path.Base(name)] = encode(data)
	}
	return toYAML(encoded)
}

// chartObject returns .Chart.
func (i *instance) chartObject(isRoot bool) any {
	described := i.metadata
	described.Name, described.Dependencies = i.name, nil
	for _, enabled := range i.dependencies {
		enabled.Name, enabled.Enabled = enabled.key(), true
		described.Dependencies = append(described.Dependencies, enabled)
	}
	if !i.has(versions.ChartIsMap) {
		return chartStruct{described, isRoot}
	}
	object := structsToTables(reflect.ValueOf(described)).(table)
	object["IsRoot"] = isRoot
	return object
}

func structsToTables(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Struct:
		fields := table{}
		for field, content := range value.Fields() {
			fields[field.Name] = structsToTables(content)
		}
		return fields
	case reflect.Slice:
		items := make([]any, value.Len())
		for i := range items {
			items[i] = structsToTables(value.Index(i))
		}
		return items
	default:
		return cloned(value.Interface())
	}
}
