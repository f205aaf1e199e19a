package predict

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// maxDenials bounds the denials that are reported for one container.
const maxDenials = 64

// findings turns the denials of the last round into one finding for each rule.
func (c *container) findings(denials []*dryrun.Denial, failures map[string]string) []finding.Finding {
	c.sources.arguments = slices.Concat(c.Container.Tree.Get("command").Items(), c.Container.Tree.Get("args").Items())
	reported := slices.DeleteFunc(slices.Clone(denials), func(d *dryrun.Denial) bool { return !d.Waived })
	if len(reported) == 0 {
		reported = slices.DeleteFunc(slices.Clone(denials), func(d *dryrun.Denial) bool { return !worthWarning(d) || c.again })
	}
	reported = outermost(reported)

	var rules []finding.Rule
	byRule := map[finding.Rule][]*dryrun.Denial{}
	for _, d := range reported {
		c.complete(d)
		d.Unknown = cmp.Or(d.Unknown, failures[d.Command()], c.uncertainty(d))
	}
	lacksCapability := slices.ContainsFunc(reported, func(d *dryrun.Denial) bool { return d.Rule() == finding.CapabilityMissing && len(d.Capabilities) > 0 })
	for _, d := range reported {
		rule := d.Rule()
		if lacksCapability && len(d.Capabilities) > 0 && rule == finding.PortDenied {
			rule = finding.CapabilityMissing // one list of capabilities cures both
		}
		if byRule[rule] == nil {
			rules = append(rules, rule)
		}
		byRule[rule] = append(byRule[rule], d)
	}
	var found []finding.Finding
	for _, rule := range rules {
		found = append(found, c.finding(rule, byRule[rule], reported[0]))
	}
	return found
}

// outermost leaves out the denials that repeat one on the same path or a folder above, as chown -R gives.
func outermost(denials []*dryrun.Denial) []*dryrun.Denial {
	type key struct {
		kind, path string
		mount      *kernel.Mount
	}
	keyOf := func(d *dryrun.Denial, name string) key {
		if d.Errno == finding.EROFS {
			return key{d.Errno, name, d.Blocker.Mount}
		}
		return key{fmt.Sprint(d.Operation, d.Port, d.Capabilities), name, d.Blocker.Mount}
	}
	first := map[key]*dryrun.Denial{}
	for _, d := range denials {
		if k := keyOf(d, d.Path); first[k] == nil {
			first[k] = d
		}
	}
	var kept []*dryrun.Denial
	for _, d := range denials {
		top := first[keyOf(d, d.Path)]
		for above := path.Dir(d.Path); len(above) > 1; above = path.Dir(above) {
			if outer := first[keyOf(d, above)]; outer != nil && (outer.Unknown == "" || top.Unknown != "") {
				top = outer
			}
		}
		if len(kept) < maxDenials && !slices.Contains(kept, top) {
			kept = append(kept, top)
		}
	}
	return kept
}

// complete adds the facts that take the pod to know.
func (c *container) complete(d *dryrun.Denial) {
	for _, text := range []*string{&d.Path, &d.Symptom, &d.Blocker.Path} {
		*text = strings.ReplaceAll(*text, "/"+dryrun.Placeholder, "")
	}
	blocker := d.Blocker
	if blocker.Mount == nil {
		return
	}
	node.AddObstacle(&d.Denial, blocker)
	if blocker.Mount.Name == "" && blocker.Origin == kernel.FromImage {
		d.Obstacle.ShipsFiles = c.shipsFiles(blocker.Path, 0)
	}
	if writer := c.writer(d); writer != nil {
		d.Writer = &finding.Writer{Container: writer.Container.OwnName, UID: blocker.UID}
		if task := writer.Pod.Workload.Task; task != nil {
			d.Writer.Task = task.Name
		}
	}
}

// shipsFiles looks in the image for anything but folders at or below a path.
func (c *container) shipsFiles(name string, depth int) bool {
	const deepEnough = 8
	entry, _ := c.Image.Lstat(c.ctx, name)
	names, _ := c.Image.List(c.ctx, name)
	if entry == nil || len(names) == 0 {
		return entry != nil && entry.Kind != image.Dir
	}
	return depth == deepEnough || slices.ContainsFunc(names, func(child string) bool { return c.shipsFiles(path.Join(name, child), depth+1) })
}

// writer returns the other container that left the obstacle under another user, or nil.
func (c *container) writer(d *dryrun.Denial) *node.Process {
	writer, _ := d.Blocker.Writer.(*node.Process)
	if writer == c.Process || d.Blocker.Origin != kernel.Written || d.Blocker.UID == d.UID || d.Errno == finding.EROFS {
		return nil
	}
	return writer
}

// uncertainty names what decides, apart from the container's own script, whether a denial makes the pod fail.
func (c *container) uncertainty(d *dryrun.Denial) string {
	volume, _ := c.sandbox.Attachment(d.Volume)
	switch writer := c.writer(d); {
	case d.Operation == finding.OpBind && !d.Waived && !d.Conditional && c.declares(fmt.Sprint(d.Port)):
	case !d.Waived:
		return "whether anything needs it later, since the script carries on"
	case c.Container.ContinueOnError:
		return "whether the later steps need it, since this one has onError: continue"
	case c.Pod.Workload.Task != nil && c.Pod.Workload.Task.Doubt != "":
		return c.Pod.Workload.Task.Doubt
	case c.again && d.Operation != finding.OpRequireMode:
		return "what the first pod really leaves on the volume"
	case c.holder != nil && d.Errno == finding.EACCES && volume != nil && overlapMatters(c.Pod, volume):
		return "whether task " + c.holder.Workload.Task.Name + " still has the volume mounted when this one starts"
	case writer == nil:
	case writer.Pod != c.Pod && !c.Pod.Workload.Follows(writer.Pod.Workload):
		return "which of the two tasks comes first, since neither waits for the other"
	case writer.Pod != c.Pod && writer.Pod.Workload.Task != nil && writer.Pod.Workload.Task.Conditional:
		return "whether task " + writer.Pod.Workload.Task.Name + " runs, since it has a when"
	case writer.Pod == c.Pod && writer.Container.Role == workload.Main:
		return "which of the two containers comes first, since they start together"
	}
	return ""
}

// finding reports the denials of one rule. first is the container's first denial under any rule.
func (c *container) finding(rule finding.Rule, denials []*dryrun.Denial, first *dryrun.Denial) finding.Finding {
	lead := denials[max(0, slices.IndexFunc(denials, func(d *dryrun.Denial) bool { return d.Unknown == "" }))]
	f := finding.Finding{
		Rule: rule, Severity: finding.Error, Object: c.Pod.Workload.Ref, Container: c.Container.OwnName,
		Message: c.outcome(lead, first), At: c.Container.At("name"), Label: c.label(rule, lead), Symptom: lead.Symptom,
		Because: c.evidence(denials, first),
	}
	if task := c.Pod.Workload.Task; task != nil {
		f.Task = task.Name
	}
	f.Because = append(f.Because, c.causes(rule, lead)...)
	if lead.Assumption != "" {
		f.Because = append(f.Because, remark("not all that %s does is known: %s", lead.Program, lead.Assumption))
	}
	if lead.Unknown != "" {
		f.Severity = finding.Warning
		f.Because = append(f.Because, remark("it depends on an unknown: %s", lead.Unknown))
	}
	for _, d := range denials {
		f.Denials = append(f.Denials, d.Denial)
	}
	f.Fix = cmp.Or(lead.Remedy, c.remedy(rule, lead, capabilitiesOf(denials)))
	return f
}

func capabilitiesOf(denials []*dryrun.Denial) []string {
	var names []string
	for _, d := range denials {
		names = append(names, d.Capabilities...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
