package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
)

// This file has what keeps a pod from any node, whatever its image.

// otherNames has what people write for an architecture, and Go's name, which is the one in a node's label.
var otherNames = map[string]string{"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64", "armv7": "arm", "armv7l": "arm", "armhf": "arm"}

func asKubeletWrites(value string) string {
	return cmp.Or(otherNames[strings.ToLower(value)], strings.ToLower(value))
}

// checkNodeLabels reports a value that no kubelet gives to one of its own labels. It is told of the pod's first container.
func (p *Process) checkNodeLabels() {
	for _, key := range []string{corev1.LabelArchStable, corev1.LabelOSStable} {
		written := p.Pod.Spec.NodeSelector[key]
		meant := asKubeletWrites(written)
		if len(p.Pod.Processes) > 1 || meant == written || !slices.Contains([]string{"amd64", "arm64", "arm", "linux", "windows"}, meant) {
			continue
		}
		p.report(finding.Finding{
			Rule: finding.StartRefused, Key: key, Message: fmt.Sprintf("will never start: no node has %s=%s", key, written),
			At: p.Pod.Workload.At("spec", "nodeSelector", key), Label: "the kubelet calls this " + meant,
			Symptom: "FailedScheduling: node(s) didn't match Pod's node affinity/selector", Fix: "write " + meant,
		})
	}
}

// checkMemoryLimit reports a limit in which the runtime's own first process does not fit. That is a slip in its unit.
func (p *Process) checkMemoryLimit() {
	const least = 1 << 18
	if limit := p.Spec.Resources.Limits.Memory(); !limit.IsZero() && limit.CmpInt64(least) < 0 {
		p.report(finding.Finding{
			Rule: finding.StartRefused, Key: "memory", Message: fmt.Sprintf("will not start: its memory limit is %s bytes", limit.AsDec()),
			At: p.Container.At("resources", "limits", "memory"), Label: "a bare number counts bytes, and m thousandths of one",
			Symptom: "container init was OOM-killed (memory limit too low?)", Fix: "end it in Mi or Gi",
		})
	}
}
