package admit

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

const (
	// unnamedConstraint stands for one whose name Google does not give.
	unnamedConstraint = "Autopilot"
	// randomHostPorts is the annotation with which each hostPort is only a placeholder.
	randomHostPorts = "autopilot.gke.io/host-port-assignment"
	// sinceUnmaskedRefused is the release before which Autopilot overwrote procMount.
	sinceUnmaskedRefused = 33
)

// autopilotCapabilities are containerd's defaults, and SYS_PTRACE.
func autopilotCapabilities() []string {
	return []string{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "NET_RAW",
		"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT", "SYS_PTRACE",
	}
}

// checkAutopilot stands for GKE's webhook, whose source is closed. Its rules
// are those of Google's page "GKE Autopilot security measures". Sysctls and
// NET_RAW are left to package node.
func (r *review) checkAutopilot() {
	if r.cluster.Platform != cluster.Autopilot {
		return
	}
	details := map[string][]string{}
	deny := func(constraint string, v policy.Violation) {
		v.Text, v.Entry = "not allowed in Autopilot", constraint
		if constraint != unnamedConstraint {
			v.Rule = manifest.Note{Text: "Autopilot has the constraint " + constraint}
		}
		r.Violations = append(r.Violations, v)
		key := "[denied by " + constraint + "]"
		details[key] = append(details[key], v.Field+" "+v.Value+" is "+v.Text)
	}
	r.checkAutopilotPod(deny)
	for _, c := range policy.Containers(r.Pod) {
		r.checkAutopilotContainer(c, deny)
	}
	if len(r.Violations) > 0 {
		r.refuseByAutopilot(details)
	}
}

func (r *review) checkAutopilotPod(deny func(constraint string, v policy.Violation)) {
	if name := r.Pod.Namespace; name == "kube-system" || name == "gke-gmp-system" || strings.HasPrefix(name, "gke-managed-") {
		deny("managed-namespaces-limitation", policy.Violation{Field: "namespace", Path: []string{"metadata", "namespace"}, Value: name, Remedy: policy.Correct})
	}
	for _, field := range policy.HostNamespaces(r.Pod) {
		deny("autogke-disallow-hostnamespaces", policy.Violation{Field: field, Path: []string{"spec", field}, Value: "true"})
	}
	for i, volume := range r.Pod.Spec.Volumes {
		v := policy.Violation{Field: "volumes", Path: []string{"spec", "volumes", strconv.Itoa(i)}, Value: policy.VolumeType(&volume)}
		switch v.Value {
		case "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "gcePersistentDisk", "image", "nfs", "persistentVolumeClaim", "projected", "secret":
		case "hostPath":
			if !policy.HasPathPrefix(volume.HostPath.Path, "/var/log") || r.mountsWritable(volume.Name) {
				deny("autogke-no-write-mode-hostpath", v)
			}
		default:
			deny(unnamedConstraint, v)
		}
	}
}

func (r *review) checkAutopilotContainer(c *policy.Container, deny func(constraint string, v policy.Violation)) {
	if privileged := c.Context().Privileged; privileged != nil && *privileged {
		deny("autogke-disallow-privilege", policy.Violation{Container: c.Name, Field: "privileged", Path: c.FieldPath("privileged"), Value: "true"})
	}
	if mount := c.Context().ProcMount; mount != nil && *mount == corev1.UnmaskedProcMount && r.cluster.Kubernetes >= sinceUnmaskedRefused {
		deny(unnamedConstraint, policy.Violation{Container: c.Name, Field: "procMount", Path: c.FieldPath("procMount"), Value: string(*mount), Remedy: policy.Unset})
	}
	for _, name := range c.Adds() {
		if !slices.Contains(autopilotCapabilities(), string(name)) {
			deny("autogke-default-linux-capabilities", policy.Violation{
				Container: c.Name, Field: "capabilities.add", Path: c.FieldPath("capabilities", "add"), Value: string(name), Remedy: policy.RemoveItem,
			})
		}
	}
	for i, port := range c.Ports {
		if port.HostPort != 0 && !r.Pod.Spec.HostNetwork && r.Pod.Annotations[randomHostPorts] == "" {
			path := c.Path("ports", strconv.Itoa(i), "hostPort")
			deny("autogke-no-host-port", policy.Violation{Container: c.Name, Field: "hostPort", Path: path, Value: strconv.Itoa(int(port.HostPort))})
		}
	}
}

func (r *review) refuseByAutopilot(details map[string][]string) {
	f := r.summarize("GKE Autopilot does not allow it")
	if !slices.ContainsFunc(r.Violations, func(v policy.Violation) bool { return v.Value != "NET_ADMIN" }) {
		f.Message = "the pod may be refused: GKE Autopilot allows NET_ADMIN only in a cluster that has opted in"
		r.report(finding.Warning, r.Violations[0].Container, f)
		r.Violations = nil
		return
	}
	text, _ := json.Marshal(details) //nolint:errchkjson // strings always encode
	r.Policy = &Policy{Kind: Autopilot, Name: "warden"}
	r.refuse(`admission webhook "warden-validating.common-webhooks.networking.gke.io" denied the request: `+
		"GKE Warden rejected the request because it violates one or more constraints.\nViolations details: "+string(text), f)
}

func (r *review) mountsWritable(volume string) bool {
	for _, c := range policy.Containers(r.Pod) {
		for _, mount := range c.VolumeMounts {
			if mount.Name == volume && !mount.ReadOnly {
				return true
			}
		}
	}
	return false
}
