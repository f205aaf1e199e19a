package node

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/workload"
)

const capPrefix = "CAP_"

func (p *Process) setCapabilities() {
	security := p.security()
	if isTrue(security.Privileged) {
		p.Caps, p.CapsWhy = kernel.AllCaps, p.fieldWhy("a privileged container has every capability", "privileged")
	} else {
		p.applyCapabilityLists(security.Capabilities)
	}
	p.Credentials.NoNewPrivs = isFalse(security.AllowPrivilegeEscalation)
	if p.Credentials.NoNewPrivs {
		p.NoNewPrivsWhy = p.fieldWhy("allowPrivilegeEscalation is false, which sets no_new_privs", "allowPrivilegeEscalation")
	}
	p.grant(p.Caps)
}

// grant gives the process the container's set, as the runtime does before it executes the command.
func (p *Process) grant(caps kernel.Caps) {
	c := &p.Credentials
	p.Caps, c.Bounding, c.Permitted, c.Effective = caps, caps, caps, caps
	if p.Pod.Runtime.inheritable {
		c.Inheritable = caps
	}
	p.Running = c.AfterExec()
	if p.Container.Role == workload.Step { // Tekton's entrypoint runs first, and starts the command
		p.Credentials = p.Running
	}
}

// applyCapabilityLists goes in the runtimes' order: ALL first, then the names, and drops after adds.
func (p *Process) applyCapabilityLists(lists *corev1.Capabilities) {
	runtime := p.Pod.Runtime
	p.Caps = runtime.DefaultCaps
	defaults := remark("%s gives a container %s", runtime.Name, runtime.DefaultCaps)
	if lists == nil {
		p.CapsWhy = []manifest.Note{defaults}
		return
	}
	if hasAll(lists.Add) {
		p.Caps = kernel.AllCaps
	}
	if hasAll(lists.Drop) {
		p.Caps = 0
	} else if !hasAll(lists.Add) {
		p.CapsWhy = []manifest.Note{defaults}
	}
	p.explainList("drop", lists.Drop)
	p.explainList("add", lists.Add)
	p.Caps = (p.Caps | p.namedCaps("add", lists.Add)) &^ p.namedCaps("drop", lists.Drop)
}

func hasAll(names []corev1.Capability) bool {
	return slices.ContainsFunc(names, func(name corev1.Capability) bool { return strings.EqualFold(string(name), "ALL") })
}

// explainList tells the names that the user wrote from those that a policy added.
func (p *Process) explainList(list string, names []corev1.Capability) {
	written := p.Container.Tree.Get("securityContext", "capabilities", list)
	change, changed := p.Pod.Verdict.Change(p.Container.Name, "capabilities."+list)
	if own := written.Strings(); len(own) > 0 && changed {
		p.CapsWhy = append(p.CapsWhy, note(change.By.At, "%s makes the container %s %s", change.By.Text, list, strings.Join(own, ", ")))
	} else if len(own) > 0 {
		p.CapsWhy = append(p.CapsWhy, note(written.At, "the container %ss %s", list, strings.Join(own, ", ")))
	}
	if len(names) > len(written.Items()) {
		p.CapsWhy = append(p.CapsWhy, p.Pod.policyWhy(p.Container.Name, "capabilities."+list)...)
	}
}

func (p *Process) namedCaps(list string, names []corev1.Capability) kernel.Caps {
	var caps kernel.Caps
	at, runtime := p.Container.At("securityContext", "capabilities", list), p.Pod.Runtime
	for _, written := range names {
		name := strings.ToUpper(string(written))
		bare := strings.TrimPrefix(name, capPrefix)
		switch known := kernel.CapNamed(bare); {
		case name == "ALL":
		case known != 0 && (runtime.crio || bare == name):
			caps |= known
		case known != 0:
			p.CapsWhy = append(p.CapsWhy, note(at, "%s puts CAP_ before every name, so %s does nothing: write %s", runtime.Name, written, bare))
		case runtime.crio:
			p.reportUnknownCapability(list, name, at)
		default:
			p.CapsWhy = append(p.CapsWhy, note(at, "%s is no capability, and %s ignores it", written, runtime.Name))
		}
	}
	return caps
}

func (p *Process) reportUnknownCapability(list, written string, at manifest.Position) {
	name := strings.TrimPrefix(written, capPrefix)
	fix := "remove it"
	if meant, ok := manifest.Closest(name, append(kernel.AllCaps.Names(), "ALL")); ok {
		fix = "write " + meant
	}
	p.report(finding.Finding{
		Rule: finding.StartRefused, Message: "will not start: it " + list + "s a capability that does not exist",
		At: at, Label: fmt.Sprintf("%s does not know %s", p.Pod.Runtime.Name, written),
		Symptom: fmt.Sprintf("CreateContainerError: unknown capability %q to %s", capPrefix+name, list), Fix: fix,
	})
}
