package workload

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

var openShiftPatterns = sync.OnceValue(func() (p struct{ parameter, container *regexp.Regexp }) {
	p.parameter = regexp.MustCompile(`\$\{\{\w+\}\}|\$\{\w+\}`)
	p.container = regexp.MustCompile(`@\.name==\\?["']([^"'\\]+)`)
	return p
})

// maxProcessed bounds the bytes that parameters add to a Template. Those past it stay placeholders.
const maxProcessed = 16 << 20

// Processed returns the objects of an OpenShift Template, as "oc process" gives them with no arguments, and none for any other object.
// A parameter that is generated, or required and has no value, stays a placeholder.
func Processed(template manifest.Object) (objects []manifest.Object) {
	if !template.Is("template.openshift.io", "Template") && !template.Is("", "Template") {
		return nil
	}
	values, added := map[string]string{}, 0
	for _, parameter := range template.Get("parameters").Items() {
		// One with no value at all is most likely given with -p.
		if value := parameter.Get("value").String(); value != "" {
			values[parameter.Get("name").String()] = value
		}
	}
	fill := func(node *manifest.Node) *manifest.Node {
		if !node.Is(manifest.String) || !strings.Contains(node.Text, "${") {
			return node
		}
		filled := *node
		filled.Text = openShiftPatterns().parameter.ReplaceAllStringFunc(node.Text, func(mark string) string {
			value := values[strings.Trim(mark, "${}")]
			added += len(value)
			if value == "" || added > maxProcessed {
				return mark
			}
			return value
		})
		if strings.HasPrefix(node.Text, "${{") && strings.HasSuffix(node.Text, "}}") && !placeholder.In(filled.Text) { // it is read as JSON
			if documents, err := manifest.Parse(manifest.NewSource("parameter", []byte(filled.Text))); err == nil && len(documents) == 1 {
				return documents[0].Placed(node.At).Named(node.Key)
			}
		}
		return &filled
	}
	for _, item := range template.Get("objects").Items() {
		if !strings.Contains(item.Get("metadata", "namespace").String(), "${") {
			item = item.Without("metadata", "namespace")
		}
		if object := (manifest.Object{Node: item.Rewrite(fill)}); object.Kind() != "" && object.APIVersion() != "" {
			objects = append(objects, withGroup(object))
		}
	}
	return objects
}

// withGroup does what oc does for OpenShift's kinds in their old form, which has no group.
func withGroup(object manifest.Object) manifest.Object {
	group := map[string]string{
		"DeploymentConfig": "apps", "BuildConfig": "build", "ImageStream": "image", "ImageStreamTag": "image", "Route": "route", "Project": "project", "Template": "template",
		"SecurityContextConstraints": "security", "Role": "authorization", "RoleBinding": "authorization", "ClusterRole": "authorization", "ClusterRoleBinding": "authorization",
	}[object.Kind()]
	if group == "" || object.APIVersion() != "v1" {
		return object
	}
	return manifest.Object{Node: object.With(manifest.NewString(group+".openshift.io/v1", object.Nearest("apiVersion")), "apiVersion")}
}

// imageTriggers maps the name of a container to the ImageStreamTag that OpenShift takes its image from, whatever the template says.
func imageTriggers(owner manifest.Object) map[string]*manifest.Node {
	sources := map[string]*manifest.Node{}
	for _, trigger := range owner.Get("spec", "triggers").Items() {
		for _, name := range trigger.Get("imageChangeParams", "containerNames").Strings() {
			sources[name] = trigger.Get("imageChangeParams", "from")
		}
	}
	annotation := owner.Annotation("image.openshift.io/triggers")
	if annotation == "" {
		return sources
	}
	documents, _ := manifest.Parse(manifest.NewSource("triggers", []byte(annotation))) // OpenShift ignores one that it cannot read
	for _, document := range documents {
		for _, trigger := range document.Items() {
			if match := openShiftPatterns().container.FindStringSubmatch(trigger.Get("fieldPath").String()); match != nil && trigger.Get("paused").String() != "true" {
				sources[match[1]] = trigger.Get("from")
			}
		}
	}
	return sources
}

// streamImage returns the image that an ImageStream's spec gives to a tag, or nil.
func (o Options) streamImage(from *manifest.Node, namespace string, siblings []manifest.Object) *manifest.Node {
	namespace = cmp.Or(from.Get("namespace").String(), namespace)
	name, tag, _ := strings.Cut(from.Get("name").String(), ":")
	id := manifest.ID{Group: "image.openshift.io", Kind: "ImageStream", Namespace: namespace, Name: name}
	var stream manifest.Object
	if i := slices.IndexFunc(siblings, func(s manifest.Object) bool {
		return s.Kind() == id.Kind && s.Name() == name && o.NamespaceOf(s) == namespace
	}); i >= 0 {
		stream = siblings[i]
	} else if o.Cluster != nil {
		if entry, _ := o.Cluster.Get(id); len(entry.Rivals) == 0 && !o.Cluster.MayBeElsewhere(entry) {
			stream = entry.Object
		}
	}
	tags := stream.Get("spec", "tags")
	for range tags.Items() { // one tag may follow another
		source := tags.Index(slices.IndexFunc(tags.Items(), func(t *manifest.Node) bool { return t.Get("name").String() == cmp.Or(tag, "latest") })).Get("from")
		if source.Get("kind").String() == "DockerImage" {
			return source.Get("name")
		}
		if source == nil || source.Get("namespace") != nil {
			break
		}
		tag = strings.TrimPrefix(source.Get("name").String(), name+":")
	}
	return nil
}

// withTriggeredImages gives the containers their images from ImageStreams, and says for each of the rest why it is not known.
func (o Options) withTriggeredImages(pod *Pod, siblings []manifest.Object) map[string]string {
	sources, unknown := imageTriggers(pod.Owner), map[string]string{}
	for _, list := range []string{"initContainers", "containers"} {
		containers := pod.Tree.Get("spec", list)
		if len(sources) == 0 || containers == nil {
			continue
		}
		pod.Tree = pod.Tree.With(containers.MapChildren(func(container *manifest.Node) *manifest.Node {
			name := container.Get("name").String()
			if sources[name] == nil {
				return container
			}
			if image := o.streamImage(sources[name], o.NamespaceOf(pod.Owner), siblings); image != nil {
				return container.With(image, "image")
			}
			unknown[name] = "OpenShift takes the image from ImageStreamTag " + sources[name].Get("name").String()
			return container
		}), "spec", list)
	}
	return unknown
}
