package tekton

import (
	"fmt"
	"net/textproto"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"landfall/internal/manifest"
)

func (c *triggerCheck) listener(top place) {
	const longestName = 60 // its Service is named el-NAME
	spec := top.in("spec")
	if len(c.object.Name()) > longestName {
		c.refuse(top.in("metadata", "name"), fmt.Sprintf("its name has more than %d characters", longestName), "shorten it")
	}
	if flag := top.in("metadata", "annotations", "tekton.dev/payload-validation"); flag.Node != nil && flag.Text != "true" && flag.Text != "false" {
		c.refuse(flag, "the annotation "+flag.Key+" is neither true nor false", `write "true" or "false"`)
	}
	if !slices.ContainsFunc([]string{"triggers", "triggerGroups", "labelSelector", "namespaceSelector"}, spec.has) {
		c.require(spec, "one of triggers, triggerGroups, labelSelector and namespaceSelector")
	}
	c.listenerResources(spec.in("resources"))
	for _, trigger := range spec.each("triggers") {
		if name := trigger.in("name"); len(validation.IsValidLabelValue(name.String())) > 0 {
			c.refuse(name, "a trigger's name must be a valid label value", "use at most 63 letters, digits, dots, dashes and underscores")
		}
		if !trigger.has("triggerRef") {
			c.trigger(trigger)
		} else if slices.ContainsFunc([]string{"template", "bindings", "interceptors"}, trigger.has) {
			c.refuse(trigger.in("triggerRef"), "a trigger with a triggerRef may have no template, bindings or interceptors", "move them to the Trigger")
		}
	}
	for _, group := range spec.each("triggerGroups") {
		if selector := group.in("triggerSelector"); !selector.has("labelSelector") && len(selector.Get("namespaceSelector", "matchNames").Items()) == 0 {
			c.require(selector, "a labelSelector or namespaceSelector in the group's triggerSelector")
		}
		if len(group.each("interceptors")) == 0 {
			c.require(group, "an interceptor in the group")
		}
	}
}

func (c *triggerCheck) listenerResources(resources place) {
	own := resources.in("kubernetesResource")
	if resources.has("kubernetesResource") && resources.has("customResource") {
		c.refuse(resources, "it has both kubernetesResource and customResource", "remove one")
	}
	if replicas, _ := own.Get("replicas").Int(); replicas < 0 {
		c.refuse(own.in("replicas"), "replicas is negative", "write 0 or more")
	}
	if own.has("serviceLoadBalancerClass") && own.Get("serviceType").String() != "LoadBalancer" {
		c.refuse(own.in("serviceLoadBalancerClass"), "serviceLoadBalancerClass needs serviceType LoadBalancer", "set that type, or remove the class")
	}
	c.listenerPod(own.in("spec", "template", "spec"), "livenessProbe", "readinessProbe", "startupProbe")
	c.listenerPod(resources.in("customResource", "spec", "template", "spec"))
}

// listenerPod holds the rules for the parts of its pod that an EventListener may set.
func (c *triggerCheck) listenerPod(pod place, probes ...string) {
	c.allowOnly(pod, "serviceAccountName", "containers", "tolerations", "nodeSelector", "affinity", "topologySpreadConstraints", "imagePullSecrets", "securityContext")
	for i, container := range pod.each("containers") {
		if i > 0 {
			c.refuse(container, "an EventListener has one container", "remove this one")
			return
		}
		c.allowOnly(container, append(probes, "resources", "env", "securityContext")...)
		var tls []place
		for _, variable := range container.each("env") {
			c.allowOnly(variable, "name", "valueFrom")
			c.allowOnly(variable.in("valueFrom"), "secretKeyRef")
			if name := variable.in("name"); name.String() == "TLS_CERT" || name.String() == "TLS_KEY" {
				tls = append(tls, name)
			}
		}
		if len(tls) == 1 {
			c.refuse(tls[0], "it has only one of TLS_CERT and TLS_KEY", "add the other")
		}
	}
}

// allowOnly refuses each other field that has a value.
func (c *triggerCheck) allowOnly(holder place, keys ...string) {
	for _, field := range holder.Fields() {
		isSet := len(field.Children) > 0 || field.String() != "" && (!field.Is(manifest.Bool) || field.True())
		if isSet && !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, field.Key) }) {
			c.refuse(holder.in(field.Key), "an EventListener may not set "+field.Key+" here", "remove it; it may set only "+strings.Join(keys, ", "))
		}
	}
}

func (c *triggerCheck) interceptor(interceptor place) {
	if !interceptor.has("webhook") {
		if c.strict && interceptor.Get("ref", "name").String() == "" {
			c.require(interceptor, "an interceptor's ref or webhook")
		}
		return
	}
	webhook := interceptor.in("webhook")
	if service := webhook.in("objectRef"); service.Get("kind").String() != "Service" || service.Get("apiVersion").String() != "v1" {
		c.refuse(service, "a webhook's objectRef must name a Service", "give it kind: Service and apiVersion: v1")
	}
	for _, header := range webhook.each("header") {
		if name := header.in("name"); textproto.CanonicalMIMEHeaderKey(name.String()) != name.String() {
			c.refuse(name, "the name of a header must be in canonical form", "write "+textproto.CanonicalMIMEHeaderKey(name.Text))
		}
		if value := header.Get("value"); header.Get("name").String() == "" || value.String() == "" && len(value.Items()) == 0 {
			c.require(header, "a header's name and value")
		}
	}
}
