package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// checkPortNumbers reports a Service none of whose ports leads to one that its pods declare or speak of.
// A program may listen on a port that is not declared, so this is never sure.
func checkPortNumbers(one *item, picked []*item) []finding.Finding {
	ports := one.Get("spec", "ports").Items()
	if one.kind != service || len(ports) == 0 || len(picked) != 1 || !isOwnText(ports[0].At) || one.Get("spec", "clusterIP").String() == "None" {
		return nil
	}
	pods := picked[0].template()
	declared := texts(pods, "spec.containers.*.ports.*.containerPort", "spec.initContainers.*.ports.*.containerPort")
	isSilent := func(container *manifest.Node) bool { return container.Get("ports").IsEmpty() }
	if slices.ContainsFunc(pods.Get("spec", "containers").Items(), isSilent) || slices.ContainsFunc(declared, isOpen) || hasMark(manifest.Object{Node: pods}, "inject", "sidecar") {
		return nil
	}
	var target *manifest.Node
	for _, port := range slices.Backward(ports) {
		target = cmp.Or(port.Get("targetPort"), port.Get("port"))
		if !target.Is(manifest.Int) || pods.Find(func(node *manifest.Node) bool { return hasNumber(node.Text, target.Text) }) != nil {
			return nil
		}
	}
	found := one.subject().finding(finding.Miswired, target.At, "port "+target.Text, fmt.Sprintf("will reach nothing: %s declares no port %s", picked[0].Ref(), target.Text))
	found.Label, found.Fix, found.Symptom = "connections go to this port of each pod", "set targetPort to the port that the program listens on", "connection refused"
	found.Because = []manifest.Note{note(picked[0].at, "its ports are %s", strings.Join(declared, ", "))}
	return []finding.Finding{found.Doubted(remark("a program may listen on a port that it does not declare"))}
}

// hasNumber reports whether a text has some digits with no other beside them.
func hasNumber(text, digits string) bool {
	return strings.Contains(text, digits) && slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), digits)
}
