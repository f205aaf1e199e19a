package workload

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// A Partial pod has only the security settings that the user wrote in an operator's resource. A refusal that rests on one
// of them stands, whatever the operator adds. Nothing else may be concluded from it.
type Partial struct {
	// Doubt is set where it is a guess that the operator passes the fields on.
	Doubt *manifest.Note
}

// podSpecsOf returns the parts of an operator's resource that become the specs of pods, and whether the operator is known to treat them so.
func podSpecsOf(object manifest.Object) (specs []*manifest.Node, known bool) {
	spec := object.Get("spec")
	switch object.Kind() + "." + object.Group() {
	case "Prometheus.monitoring.coreos.com", "PrometheusAgent.monitoring.coreos.com", "Alertmanager.monitoring.coreos.com", "ThanosRuler.monitoring.coreos.com":
		return []*manifest.Node{spec}, true
	case "Service.serving.knative.dev":
		return templatesIn(spec), true
	case "Kafka.kafka.strimzi.io":
		template := spec.Get("kafka", "template")
		return []*manifest.Node{template.Get("pod").WithItems("containers", template.Only("kafkaContainer").Fields()...)}, true
	}
	if spec.Get("podSecurityContext") != nil || spec.Get("securityContext", "privileged") != nil || spec.Get("securityContext", "capabilities") != nil {
		// The plain key is then the container's.
		return []*manifest.Node{spec.Without("securityContext").With(cmp.Or(spec.Get("podSecurityContext"), manifest.NewMap(spec.At)), "securityContext").
			WithItems("containers", spec.Only("securityContext"))}, false
	}
	return append(templatesIn(spec), spec), false
}

func templatesIn(node *manifest.Node) (specs []*manifest.Node) {
	if node == nil {
		return nil
	}
	for _, child := range node.Children {
		if spec := cmp.Or(child.Get("spec"), child); slices.Contains([]string{"template", "podTemplate", "podSpec"}, child.Key) && spec.Get("template") == nil {
			specs = append(specs, spec)
		} else {
			specs = append(specs, templatesIn(child)...)
		}
	}
	return specs
}

// securityOf returns a pod's spec with only the fields that a policy may refuse, or nil if there is none.
func securityOf(written *manifest.Node) *manifest.Node {
	if !written.Is(manifest.Map) {
		return nil
	}
	spec := written.Only("securityContext", "hostNetwork", "hostPID", "hostIPC")
	for _, volume := range written.Get("volumes").Items() {
		if volume.Get("hostPath") != nil {
			spec = spec.WithItems("volumes", volume)
		}
	}
	standIn := func(container *manifest.Node, name string) *manifest.Node {
		return container.With(manifest.NewString(name, container.At), "name").With(manifest.NewString("operator", container.At), "image").Named("")
	}
	for i, container := range slices.Concat(written.Get("containers").Items(), written.Get("initContainers").Items()) {
		if container.Get("securityContext") != nil {
			spec = spec.WithItems("containers", standIn(container.Only("securityContext"), cmp.Or(container.Get("name").String(), "container-"+strconv.Itoa(i))))
		}
	}
	if spec.Find(func(node *manifest.Node) bool { return node.IsScalar() && node.Text != "false" }) == nil {
		return nil
	}
	if spec.Get("containers") == nil {
		spec = spec.WithItems("containers", standIn(manifest.NewMap(spec.At), "main"))
	}
	return spec.Appended(written.Only("serviceAccountName").Children...)
}

// addPartial adds a Partial pod for each part of an operator's resource that has security settings.
func (r *Result) addPartial(object manifest.Object, options Options) {
	specs, known := podSpecsOf(object)
	partial := &Partial{}
	if !known {
		partial.Doubt = &manifest.Note{Text: "it depends on whether the operator gives these fields to a pod in this namespace"}
	}
	for _, written := range specs {
		spec := securityOf(written)
		if spec == nil || spec.Decode(&corev1.PodSpec{}) != nil {
			continue
		}
		pod := &Pod{Owner: object, Ref: options.Ref(object), Partial: partial, Requester: ServiceAccount("kube-system", "statefulset-controller")}
		pod.Tree = NewTree(manifest.NewMap(spec.At).With(spec, "spec"), AsName(nameOf(object)), options.NamespaceOf(object), spec.At)
		r.Add(pod, options)
	}
}
