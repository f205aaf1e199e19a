package predict

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// A container is one start of a container.
type container struct {
	*node.Process
	*timeline
	sandbox *node.Sandbox
	holder  *node.Pod // a task that may have a claim mounted at the same time
	again   bool      // in the pod that replaces the first

	task    *kernel.Task // nil until it is created, and if it cannot be
	sources sources
	absent  []string // the credentials that could not be copied into its HOME
}

func (c *container) create() {
	if c.task != nil || c.Image == nil || !c.Starts || !c.User.Known || len(c.Argv) == 0 {
		return
	}
	task, denial := c.sandbox.Create(c.ctx, c.Process)
	if denial != nil {
		return // the start stage has reported it, or it rests on a guess
	}
	c.task, task.Actor = task, c.Process
	if !dryrun.Known(c.Dir) {
		task.Dir = dryrun.Unknown
	}
	if script := c.Container.Script; script != nil {
		// The node's model has no text for a script with unknown parts, but the rest can be followed.
		task.Forced().WriteFile(script.Path, kernel.Content{Data: []byte(script.Text)})
	}
}

// run follows the container and adds what it finds to result.
func (c *container) run(result *Result) {
	c.create()
	if c.task == nil {
		c.leaveUnfollowed(result, c.whyNotCreated())
		return
	}
	c.absent = c.Enter(c.task)
	var last round
	var failures map[string]string
	err := dryrun.Follow(func() { last, failures = c.followToEnd() })
	readErr := c.task.FS.Err()
	if readErr != nil {
		result.Unchecked = append(result.Unchecked, c.Unchecked(c.Container.At("image"), true, "image %s could not be read: %v", c.Spec.Image, readErr))
	} else if err != nil {
		result.Unchecked = append(result.Unchecked, c.Unchecked(c.ArgvAt, true, "%v", err))
	}
	if err != nil || readErr != nil {
		c.leaveUnfollowed(result, result.Unchecked[len(result.Unchecked)-1].Reason)
		return
	}
	result.Followed = append(result.Followed, c.followed(last))
	if last.Prepared && c.Container.Role == workload.Init {
		c.leaveUnknown(c.Title()+" runs an unknown program as root, which may change owners and modes", true)
	}
	found := c.findings(last.Denials, failures)
	result.Findings = append(result.Findings, found...)
	if unread := last.Unread; unread != nil && !c.again {
		result.Unchecked = append(result.Unchecked, c.Unchecked(c.sources.place(unread.At), false,
			"its script reads in a file here whose name or text is not known; what that does was not examined"))
	}
	if at := last.status.Site; len(found) == 0 && last.status.Failed() && at != nil && !c.Pod.Workload.Job {
		result.Unchecked = append(result.Unchecked, c.Unchecked(c.sources.place(at.At), false,
			"its script exits here with status %d, and not for want of a permission; what follows was not examined", last.status.Code))
	}
}

func (c *container) leaveUnfollowed(result *Result, reason string) {
	result.Followed = append(result.Followed, Followed{Process: c.Process, Extent: NotAtAll, Reason: reason})
	c.leaveUnknown("what "+c.Title()+" leaves there is not known", !c.User.Known || c.User.Value == 0)
}

// leaveUnknown puts the volumes that the container may write in doubt for those that follow.
func (c *container) leaveUnknown(unknown string, asRoot bool) {
	for _, mount := range c.Mounts {
		if attached := c.sandbox.Attached[mount.Volume]; attached != nil && !mount.ReadOnly {
			putInDoubt(attached.Files, unknown, asRoot && c.Container.Role != workload.Step)
		}
	}
}

func (c *container) follow(failures map[string]string, watched *dryrun.Site) round {
	run := &dryrun.Container{
		Launch: launch, Act: act, Source: c.source, Mounts: c.mounts(), History: c.history.Clone(), Cured: map[string]bool{},
		UnknownVariables: c.EnvOpen, MayPrepare: c.Container.Role != workload.Step, Watched: watched,
	}
	if script := c.Container.Script; script != nil {
		run.ScriptPath = script.Path
	}
	if c.Container.Role == workload.Step {
		run.Absent = c.whyAbsent
	}
	c.task.FS.OnLookup = run.SpendLookup
	defer func() { c.task.FS.OnLookup = nil }()
	for command := range failures {
		run.Cured[command] = true
	}
	first := &dryrun.Process{Container: run, Task: *c.task, Args: c.Argv, Env: map[string]string{}}
	for _, variable := range c.Env {
		first.Env[variable.Name] = variable.Value
		if variable.Value == dryrun.Unknown && c.isGiven(variable.Name) {
			first.Env[variable.Name] = dryrun.Something
		}
	}
	status := first.Start(c.Argv...)
	if status.Opaque != nil && !status.Failed() {
		declared := c.meetDeclared(status.Opaque)
		if status.Opaque.Restarted {
			declared.Affects(dryrun.Limps)
		}
		status = status.And(declared)
	}
	if hooks := c.Spec.Lifecycle; hooks != nil && hooks.PostStart != nil && hooks.PostStart.Exec != nil && !status.Failed() {
		if hook := first.Start(hooks.PostStart.Exec.Command...); len(hook.Causes) > 0 {
			status = status.And(hook)
		}
	}
	return round{run, c.readResults(run, status)}
}

// isGiven reports whether a variable is taken from a Secret or a field. Such a
// value is taken not to be empty, which is all that scripts ask of a password.
func (c *container) isGiven(name string) bool {
	i := slices.IndexFunc(c.Spec.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	if i < 0 {
		return true // by envFrom
	}
	from := c.Spec.Env[i].ValueFrom
	return from != nil && (from.SecretKeyRef != nil && from.SecretKeyRef.Optional == nil ||
		from.FieldRef != nil && !strings.Contains(from.FieldRef.FieldPath, "["))
}

func (c *container) mounts() []*kernel.Mount {
	mounts := []*kernel.Mount{c.task.FS.Root()}
	for _, mount := range c.Mounts {
		if info, denial := c.task.Forced().Stat(mount.Path); denial == nil && !slices.Contains(mounts, info.Mount) {
			mounts = append(mounts, info.Mount)
		}
	}
	return mounts
}

// worthWarning reports whether a denial that a script passes over may matter
// later. A change of owner or mode is often tried just in case.
func worthWarning(d *dryrun.Denial) bool {
	return d.Ignored && d.Unknown == "" && !slices.Contains([]finding.Operation{finding.OpChown, finding.OpChmod, finding.OpRemove, finding.OpLookUpUser}, d.Operation)
}
