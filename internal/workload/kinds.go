package workload

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A controller is a kind of object that holds a pod template.
type controller struct {
	// group is empty for Kubernetes' own kinds, which have their one apiVersion instead.
	group, apiVersion string
	template          []string
	// account is the service account in kube-system that creates the pods.
	account string
	job     bool
}

// controllers has each kind that holds a pod template.
var controllers = sync.OnceValue(func() map[string]controller {
	template := []string{"spec", "template"}
	return map[string]controller{
		"Pod":                   {apiVersion: "v1"},
		"Deployment":            {apiVersion: "apps/v1", template: template, account: "replicaset-controller"},
		"ReplicaSet":            {apiVersion: "apps/v1", template: template, account: "replicaset-controller"},
		"StatefulSet":           {apiVersion: "apps/v1", template: template, account: "statefulset-controller"},
		"DaemonSet":             {apiVersion: "apps/v1", template: template, account: "daemon-set-controller"},
		"ReplicationController": {apiVersion: "v1", template: template, account: "replication-controller"},
		"Job":                   {apiVersion: "batch/v1", template: template, account: "job-controller", job: true},
		"CronJob":               {apiVersion: "batch/v1", template: []string{"spec", "jobTemplate", "spec", "template"}, account: "job-controller", job: true},
		"Rollout":               {group: "argoproj.io", template: template, account: "replicaset-controller"},
		"DeploymentConfig":      {group: "apps.openshift.io", template: template, account: "replication-controller"},
	}
})

// owns takes any of Kubernetes' own groups, so that an object in the wrong one does not pass unseen.
func (c controller) owns(group string) bool {
	if c.group != "" {
		return group == c.group || group == "" && c.group == "apps.openshift.io" // oc still takes the old form
	}
	return slices.Contains([]string{"", "apps", "batch", "extensions"}, group)
}

func controllerOf(object manifest.Object) (controller, bool) {
	c, ok := controllers()[object.Kind()]
	return c, ok && c.owns(object.Group())
}

// Served returns the apiVersion that an object must have today. If its own was
// served once, removedIn is N of the first Kubernetes 1.N that lacks it.
func Served(object manifest.Object) (current string, removedIn int) {
	c, _ := controllerOf(object)
	switch own := object.APIVersion(); {
	case c.apiVersion == "" || IsPlaceholder(own):
		return own, 0
	case c.apiVersion == "apps/v1" && slices.Contains([]string{"extensions/v1beta1", "apps/v1beta1", "apps/v1beta2"}, own):
		return c.apiVersion, 16
	case object.Kind() == "CronJob" && own == "batch/v1beta1":
		return c.apiVersion, 25
	}
	return c.apiVersion, 0
}

// refuseMisspeltKind keeps a "deployment" from passing as an object without pods.
func (r *Result) refuseMisspeltKind(object manifest.Object, options Options) {
	written := strings.Trim(object.Kind(), " .")
	for kind, c := range controllers() {
		if strings.EqualFold(written, kind) && c.owns(object.Group()) {
			r.Findings = append(r.Findings, finding.Finding{
				Rule: finding.Refused, Severity: finding.Error, Object: options.Ref(object), At: object.Nearest("kind"),
				Message: fmt.Sprintf("the API server will refuse the object: it has no kind %q", object.Kind()), Fix: "write " + kind,
			})
		}
	}
}
