package trial

import (
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/secret"
	"landfall/internal/workload"
)

// ownProcesses leaves out the containers that Tekton injects, whose work node has already modelled.
func ownProcesses(pod *node.Pod) []*node.Process {
	return slices.DeleteFunc(slices.Clone(pod.Processes), func(p *node.Process) bool { return p.Container.Role == workload.Injected })
}

// obstacleTo says why a container cannot be run here, and whether the check has already reported that.
func obstacleTo(process *node.Process) (reason string, reported bool) {
	switch img := process.Image; {
	case !process.Starts:
		return "it would not start", true
	case img == nil:
		return "its image was not read", true
	case img.Architecture != "" && img.Architecture != runtime.GOARCH:
		return "its image is for " + img.Architecture + ", and this machine is " + runtime.GOARCH, false
	case placeholder.HasUnknown(process.Argv[0]):
		return "its command is known only at run time", false
	case process.Dir == "/proc" || strings.HasPrefix(process.Dir, "/proc/"):
		return "its working directory is under /proc, which is not safe to enter", false
	}
	return "", false
}

// standIn says, in parentheses, what the container does not get here, or returns "".
func (u *podGroup) standIn(process *node.Process) string {
	missing := slices.Compact(standIns(process))
	if !u.RevealSecrets && usesSecrets(process) {
		missing = append(missing[:min(len(missing), 1)], "its Secrets are placeholders here, unless --secrets decrypt is given")
	}
	if len(missing) == 0 {
		return ""
	}
	return " (" + strings.Join(missing[:min(len(missing), 2)], "; ") + ")"
}

func usesSecrets(process *node.Process) bool {
	spec := process.Spec
	return slices.ContainsFunc(spec.Env, func(v corev1.EnvVar) bool { return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil }) ||
		slices.ContainsFunc(spec.EnvFrom, func(from corev1.EnvFromSource) bool { return from.SecretRef != nil }) ||
		slices.ContainsFunc(spec.VolumeMounts, func(mount corev1.VolumeMount) bool {
			volume := process.Pod.Workload.Volume(mount.Name)
			return volume.Get("secret") != nil || slices.ContainsFunc(volume.Get("projected", "sources").Items(), func(source *manifest.Node) bool { return source.Get("secret") != nil })
		})
}

// shownLog returns the last lines of a run's log. A script from a Secret may print its own text, so its log takes consent.
func (u *podGroup) shownLog(run *containerRun, lines int) []string {
	for _, mount := range run.process.Mounts {
		if slices.ContainsFunc(mount.Volume.Files, func(file node.File) bool { return file.Content.Confidential }) {
			return nil
		}
	}
	return lastLines(u.redact(run.state.Log), lines)
}

// standIns lists what the container asks of a real node, and does not get here.
func standIns(process *node.Process) []string {
	var missing []string
	spec := process.Pod.Spec
	if spec.HostNetwork || spec.HostPID || spec.HostIPC {
		missing = append(missing, "it does not get the node's namespaces here")
	}
	if privileged(process) || len(process.Spec.VolumeDevices) > 0 {
		missing = append(missing, "it gets no devices and no power over the machine here")
	}
	for _, mount := range process.Mounts {
		if kind := mount.Volume.Kind; kind == node.HostPath || kind == node.External {
			missing = append(missing, "volume "+mount.Volume.Name+" is an empty stand-in here")
		}
	}
	return missing
}

func privileged(process *node.Process) bool {
	security := process.Spec.SecurityContext
	return security != nil && security.Privileged != nil && *security.Privileged
}

// redactorFor hides the values of the roots' Secrets, which a container that has them may print.
func redactorFor(units []*plan.Unit, revealed bool) func(string) string {
	if !revealed {
		return func(text string) string { return text }
	}
	redactor := secret.NewRedactor()
	for _, unit := range units {
		for _, object := range unit.Objects {
			if object.Kind() == "Secret" {
				for _, content := range node.SecretValues(object) {
					redactor.Add(string(content.Data))
				}
			}
		}
	}
	return redactor.Redact
}
