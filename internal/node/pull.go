package node

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// pull finds the container's image, or says why there is none.
func (p *Process) pull(ctx context.Context) {
	spec, reference := p.Pod.Spec, p.Spec.Image
	switch {
	case p.Container.Role == workload.Injected:
	case spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows):
		p.giveUp(false, "it runs on Windows, and only Linux nodes are modelled")
	case p.Container.ImageUnknown != "":
		p.giveUp(false, "its image is not known: %s", p.Container.ImageUnknown)
	case strings.TrimSpace(reference) == "":
		p.giveUp(false, "it names no image, so a trigger or a webhook has to fill one in")
	default:
		platform := p.Pod.node.Images.Platform(asKubeletWrites(spec.NodeSelector[corev1.LabelArchStable]))
		found, err := p.Pod.node.Images.GetFor(ctx, reference, platform)
		p.Image = found
		if err != nil {
			p.pullFailed(err)
		} else if !found.RunsOn(platform.Architecture) {
			p.wrongPlatform(finding.ExecDenied, "it is built for "+found.Architecture+", not "+platform.Architecture, "exec format error")
		}
	}
}

func (p *Process) pullFailed(err error) {
	var missing *image.MissingError
	switch {
	case errors.As(err, &missing) && p.Spec.ImagePullPolicy != corev1.PullNever:
		fix := "push the image, or name one that exists"
		if tag, ok := manifest.Closest(p.Spec.Image[strings.LastIndex(p.Spec.Image, ":")+1:], missing.Tags); ok {
			fix += "; the nearest tag is " + tag
		}
		p.report(finding.Finding{
			Rule: finding.ImageMissing, Message: "will never start: its image does not exist",
			At: p.Container.At("image"), Label: "the registry has the repository, but not this tag or digest",
			Symptom: fmt.Sprintf("ErrImagePull: failed to resolve reference %q: not found", p.Spec.Image), Fix: fix,
		})
	case errors.Is(err, image.ErrNoPlatform):
		p.wrongPlatform(finding.ImageMissing, err.Error(), "ErrImagePull: no match for platform in manifest")
		p.unreadable(err)
	case errors.Is(err, image.ErrInvalidName):
		p.giveUp(true, "%q is not a valid image name: unless something replaces it on the way, the kubelet reports InvalidImageName", p.Spec.Image)
	default:
		p.unreadable(err)
	}
}

// wrongPlatform is an error only where the pod itself chooses the architecture.
func (p *Process) wrongPlatform(rule finding.Rule, label, symptom string) {
	f := finding.Finding{
		Rule: rule, Message: "will not start: its image is for another architecture",
		At: p.Container.At("image"), Label: label, Symptom: symptom,
		Fix: "build the image for the nodes' architecture, or select nodes of its own with " + corev1.LabelArchStable,
	}
	if arch := p.Pod.Spec.NodeSelector[corev1.LabelArchStable]; arch != "" {
		f.Because = []manifest.Note{note(p.Pod.Workload.At("spec", "nodeSelector", corev1.LabelArchStable), "the pod asks for %s nodes", arch)}
	} else {
		f.Severity, f.Message = finding.Warning, "may not start: its image is for another architecture"
		f.Because = []manifest.Note{remark("the architecture of the nodes is not known; --platform names it")}
	}
	p.report(f)
}
