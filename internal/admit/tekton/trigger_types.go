package tekton

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The fields of triggers.tekton.dev/v1beta1, whose webhook refuses any other. Only their shape is used.

type triggerObject[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
	Status   any               `json:"status"`
}

// triggerType returns the Go type of a kind of Triggers, or nil.
func triggerType(kind string) reflect.Type {
	switch kind {
	case "TriggerBinding", "ClusterTriggerBinding":
		return reflect.TypeFor[triggerObject[bindingFields]]()
	case "TriggerTemplate":
		return reflect.TypeFor[triggerObject[templateFields]]()
	case "Trigger":
		return reflect.TypeFor[triggerObject[triggerFields]]()
	case "EventListener":
		return reflect.TypeFor[triggerObject[listenerFields]]()
	}
	return nil
}

type pair[Value any] struct {
	Name  string `json:"name"`
	Value Value  `json:"value"`
}

type bindingFields struct {
	Params []pair[string] `json:"params"`
}

type templateFields struct {
	Params []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Default     string `json:"default"`
	} `json:"params"`
	Resources []any `json:"resourcetemplates"`
}

type versionedRef struct {
	Ref     string `json:"ref"`
	Version string `json:"apiversion"`
}

type triggerFields struct {
	Name         string              `json:"name"`
	Account      string              `json:"serviceAccountName"`
	Interceptors []interceptorFields `json:"interceptors"`
	Bindings     []struct {
		versionedRef
		pair[string]
		Kind string `json:"kind"`
	} `json:"bindings"`
	Template struct {
		versionedRef
		Spec templateFields `json:"spec"`
	} `json:"template"`
}

type interceptorFields struct {
	Name   string      `json:"name"`
	Params []pair[any] `json:"params"`
	Ref    struct {
		metav1.TypeMeta
		Name string `json:"name"`
	} `json:"ref"`
	Webhook struct {
		Service corev1.ObjectReference `json:"objectRef"`
		URL     string                 `json:"url"`
		Headers []pair[any]            `json:"header"`
	} `json:"webhook"`
}

type selectorFields struct {
	Labels     metav1.LabelSelector `json:"labelSelector"`
	Namespaces struct {
		Names []string `json:"matchNames"`
	} `json:"namespaceSelector"`
}

type listenerFields struct {
	selectorFields
	Account  string `json:"serviceAccountName"`
	Sink     string `json:"cloudEventURI"`
	Triggers []struct {
		triggerFields
		Ref string `json:"triggerRef"`
	} `json:"triggers"`
	Groups []struct {
		Name         string              `json:"name"`
		Interceptors []interceptorFields `json:"interceptors"`
		Selector     selectorFields      `json:"triggerSelector"`
	} `json:"triggerGroups"`
	Resources struct {
		Custom any `json:"customResource"`
		Own    struct {
			Replicas     int32  `json:"replicas"`
			ServiceType  string `json:"serviceType"`
			ServicePort  int32  `json:"servicePort"`
			ServiceClass string `json:"serviceLoadBalancerClass"`
			Spec         struct {
				Template corev1.PodTemplateSpec `json:"template"`
			} `json:"spec"`
		} `json:"kubernetesResource"`
	} `json:"resources"`
}
