package predict

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// maxRounds bounds how many failures in a row are reported for one container.
const maxRounds = 24

// A container is one start of a container.
type container struct {
	*node.Process
	*timeline
	sandbox *node.Sandbox
	holder  *node.Pod // a task that may have a claim mounted at the same time
	again   bool      // in the pod that replaces the first

	task    *kernel.Task // nil until it is created, and if it cannot be
	sources sources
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
	if c.create(); c.task == nil {
		c.leaveUnfollowed(result, c.whyNotCreated())
		return
	}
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

// A round is one dry run of the container from its start.
type round struct {
	*dryrun.Container
	status dryrun.Status
}

// followToEnd finds all that the container dies of. Whenever denials end it,
// it is started afresh with the commands that made them let through. The last
// round thus records every failure in order, and leaves the volumes as the
// cured container would.
//
// It also returns those commands, each with the unknown that decides whether it is reached.
func (c *container) followToEnd() (last round, failures map[string]string) {
	restore := c.task.FS.Checkpoint()
	failures = map[string]string{}
	for n, spent := 1, 0; ; n++ {
		last = c.follow(failures)
		spent += last.Spent()
		before := len(failures)
		if n == maxRounds || spent >= 2*dryrun.MaxSteps {
			break
		}
		for _, command := range last.fatalCommands() {
			if _, seen := failures[command]; !seen {
				failures[command] = last.status.Doubt
			}
		}
		if last.status.Failed() && len(last.status.Causes) == 0 {
			last = c.findCause(last, failures, restore)
		}
		if len(failures) == before {
			break
		}
		restore()
	}
	final := last
	if c.Container.ContinueOnError && len(failures) > 0 { // the next step sees it fail
		restore()
		final = c.follow(nil)
	}
	c.history = final.History
	return last, failures
}

// fatalCommands returns the commands whose denials ended the round, or may have.
func (r round) fatalCommands() (commands []string) {
	for _, cause := range r.status.Causes {
		// Having read an owner or a mode is too loose a link for anything but a certain exit.
		if !cause.Inspection || r.status.Failed() && cause.Effect == dryrun.Exits {
			commands = append(commands, cause.Command())
		}
	}
	return commands
}

// findCause is for a script that gives up with no denial in hand, as one does that kept a
// verdict in a variable or tried several places. It lets the latest denied commands through,
// one at a time and then together, and adds to failures those that get the script further.
func (c *container) findCause(stuck round, failures map[string]string, restore func()) round {
	const mostSuspects = 4
	var suspects []string
	for _, d := range slices.Backward(stuck.Denials) {
		if !d.Waived && !d.Inspection && len(suspects) < mostSuspects && !slices.Contains(suspects, d.Command()) {
			suspects = append(suspects, d.Command())
		}
	}
	if len(suspects) == 0 || stuck.Spent() > dryrun.MaxSteps/8 {
		return stuck
	}
	for _, commands := range append(slices.Collect(slices.Chunk(suspects, 1)), suspects) {
		tried := maps.Clone(failures)
		for _, command := range commands {
			tried[command] = ""
		}
		restore()
		if next := c.follow(tried); !next.status.Failed() || len(next.status.Causes) > 0 {
			maps.Copy(failures, tried)
			return next
		}
	}
	restore()
	return c.follow(failures)
}

func (c *container) follow(failures map[string]string) round {
	run := &dryrun.Container{
		Launch: launch, Act: act, Source: c.source, Mounts: c.mounts(), History: c.history.Clone(), Cured: map[string]bool{},
		UnknownVariables: c.EnvOpen, MayPrepare: c.Container.Role != workload.Step,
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
	return round{run, status}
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
