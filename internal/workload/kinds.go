package workload

import (
	"slices"
	"sync"

	"landfall/internal/manifest"
)

// A controller is a kind of object that holds a pod template.
type controller struct {
	// group is empty for Kubernetes' own kinds.
	group    string
	template []string
	// account is the service account in kube-system that creates the pods.
	account string
	job     bool
	maker   maker
}

// controllers has each kind that holds a pod template.
var controllers = sync.OnceValue(func() map[string]controller {
	template := []string{"spec", "template"}
	return map[string]controller{
		"Pod":                   {},
		"Deployment":            {template: template, account: "replicaset-controller", maker: byReplicaSet},
		"ReplicaSet":            {template: template, account: "replicaset-controller"},
		"StatefulSet":           {template: template, account: "statefulset-controller", maker: byStatefulSet},
		"DaemonSet":             {template: template, account: "daemon-set-controller", maker: byDaemonSet},
		"ReplicationController": {template: template, account: "replication-controller"},
		"Job":                   {template: template, account: "job-controller", job: true, maker: byJob},
		"CronJob":               {template: []string{"spec", "jobTemplate", "spec", "template"}, account: "job-controller", job: true, maker: byJob},
		"Rollout":               {group: "argoproj.io", template: template, account: "replicaset-controller", maker: byReplicaSet},
		"DeploymentConfig":      {group: "apps.openshift.io", template: template, account: "replication-controller", maker: byReplicationController},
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

// DescribesRuns reports whether an object is one from which Tekton or Argo Workflows makes runs.
func DescribesRuns(object manifest.Object) bool {
	return object.Group() == "tekton.dev" || object.Group() == "triggers.tekton.dev" || IsWorkflow(object)
}

// IsWorkflow reports whether the package argo expands an object.
func IsWorkflow(object manifest.Object) bool {
	return object.Group() == "argoproj.io" && slices.Contains([]string{"Workflow", "CronWorkflow", "WorkflowTemplate", "ClusterWorkflowTemplate"}, object.Kind())
}

// HoldsPod reports whether an object is a Pod, or of a kind that has a pod template.
func HoldsPod(object manifest.Object) bool {
	_, holds := controllerOf(object)
	return holds
}
