package node

import (
	"fmt"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// checkNonRoot is the kubelet's verifyRunAsNonRoot, which never opens /etc/passwd.
func (p *Process) checkNonRoot() {
	demand, required := p.runAsNonRoot()
	if !required || p.lacks(RunAsUser, "runAsNonRoot") {
		return
	}
	f := finding.Finding{Rule: finding.RootForbidden, Message: "will not start: it must not be root, and it is"}
	if id, set := p.runAsUser(); set {
		if id.Value != 0 {
			return
		}
		f.At, f.Label, f.Because = id.Why[0].At, "asks for root", demand
		f.Symptom = "container's runAsUser breaks non-root policy"
		f.Fix = "give runAsUser another uid or, if the container needs root, set runAsNonRoot: false on it"
		if p.Container.Role == workload.Injected {
			f.Label, f.Fix = "asks for root, also in the containers that its controller adds", "set runAsUser: 0 on the containers that need it, and not on the whole pod"
			if p != p.Pod.Processes[0] {
				return // the first one says it for all
			}
		}
	} else if !p.blameImage(&f, demand) {
		return
	}
	f.Symptom = "CreateContainerConfigError: " + f.Symptom
	p.report(f)
}

// blameImage fills in the finding if the image's user does not satisfy the kubelet.
func (p *Process) blameImage(f *finding.Finding, demand []manifest.Note) bool {
	if p.Image == nil {
		return false
	}
	f.At, f.Because = p.Container.At("image"), demand
	name, uid, numeric := p.imageUser()
	switch {
	case !numeric:
		f.Rule, f.Message = finding.UserUnverifiable, "will not start: the kubelet cannot tell that its user is not root"
		f.Label = fmt.Sprintf("USER is the name %s, not a number", name)
		f.Because = append(f.Because, remark("the kubelet does not read the image's /etc/passwd"))
		f.Symptom = fmt.Sprintf("container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root", name)
		f.Fix = "set runAsUser to a uid above 0"
		if p.User.Known && p.User.Value != 0 {
			f.Fix = fmt.Sprintf("set runAsUser: %d, which is %s in the image, or build the image with USER %[1]d", p.User.Value, name)
		}
	case uid == 0:
		f.Label = "USER is 0"
		if name == "" {
			f.Label = "the image has no USER, so it runs as root"
		}
		f.Symptom = "container has runAsNonRoot and image will run as root"
		f.Fix = "set runAsUser to a uid above 0, or build the image with a numeric USER"
	default:
		return false
	}
	return true
}

// runAsNonRoot reports whether the container must not be root, and who says so.
func (p *Process) runAsNonRoot() ([]manifest.Note, bool) {
	const field = "runAsNonRoot"
	if own := p.security().RunAsNonRoot; own != nil {
		return p.fieldWhy("the container demands runAsNonRoot", field), *own
	}
	return p.Pod.fieldWhy("the pod demands runAsNonRoot", field), isTrue(p.Pod.security().RunAsNonRoot)
}
