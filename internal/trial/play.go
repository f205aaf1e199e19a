package trial

import (
	"context"
	"fmt"
	"slices"

	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

// variants replace some of a podGroup's processes for one play.
type variants map[*node.Process]*node.Process

// A play is one run of a podGroup from the start, in a sandbox of its own.
type play struct {
	*podGroup
	variants variants
	box      *sandbox.Sandbox
	disks    *node.Disks
	volumes  volumes

	// runs has each container's first failure, or else its first run.
	runs    map[*node.Process]*containerRun
	skipped map[*node.Process]string
}

// A containerRun is one start of a container.
type containerRun struct {
	process   *node.Process // as the pod has it
	variant   *node.Process // as it ran
	mounted   *node.Sandbox
	task      *kernel.Task // the model of its file system
	again     bool         // in the pod that replaces the first
	id        int
	readiness readiness

	state sandbox.State
	works bool
	// waits marks an init container that was passed over, since it only waits for the network.
	waits  bool
	detail string
	// limping has the denials that keep a server from its job, though it is up.
	limping []sandbox.Event
	// unreadResult is set for a step that failed only over a result of an earlier one.
	unreadResult *dryrun.Denial
	// named describes the paths that the end of the log speaks of, after a failure.
	named [][]sandbox.Entry
	// For a server: who ran once it was ready, and whether it then ended when asked.
	users      []string
	stopsClean bool
	changes    []sandbox.Entry
}

func (u *podGroup) play(ctx context.Context, replaced variants) (*play, error) {
	p := &play{podGroup: u, variants: replaced, disks: node.NewDisks(), runs: map[*node.Process]*containerRun{}, skipped: map[*node.Process]string{}}
	defer func() {
		if p.box != nil {
			p.box.Close()
		}
	}()
	finished := map[*workload.Pod]bool{}
	for _, pod := range u.pods {
		if reason := p.whyNot(pod, finished); reason != "" {
			p.skip(ownProcesses(pod), reason)
			continue
		}
		works, err := p.runPod(ctx, pod, false)
		if works && err == nil && outlivesPod(pod) {
			_, err = p.runPod(ctx, pod, true)
			if err != nil {
				clear(p.runs) // the first pod alone proves too little
				err = fmt.Errorf("in a second pod on the same claim: %w", err)
			}
		}
		finished[pod.Workload] = works
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

// outlivesPod reports whether a later pod will start on what this one leaves on a claim.
func outlivesPod(pod *node.Pod) bool {
	return pod.Workload.Run == nil && slices.ContainsFunc(pod.Volumes, func(v *node.Volume) bool { return v.Kind == node.Claim })
}

func (p *play) whyNot(pod *node.Pod, finished map[*workload.Pod]bool) string {
	for _, process := range ownProcesses(pod) {
		if reason, _ := obstacleTo(process); reason != "" {
			return process.Title() + " cannot be run"
		}
	}
	for _, earlier := range pod.Workload.After {
		if !finished[earlier] && !pod.Workload.Task.Finally {
			return "task " + earlier.Task.Name + " did not succeed"
		}
	}
	return ""
}

func (p *play) skip(processes []*node.Process, reason string) {
	for _, process := range processes {
		p.skipped[process] = reason
	}
}

// open starts the sandbox when the first container needs it.
func (p *play) open(ctx context.Context) (err error) {
	if p.box != nil {
		return p.box.Err()
	}
	options := p.Sandbox
	for _, pod := range p.pods {
		for _, process := range pod.Processes {
			options.IDs = slices.Concat(options.IDs, process.Credentials.Groups, []int64{process.User.Value, process.Group.Value})
		}
		for _, volume := range pod.Volumes {
			options.IDs = append(options.IDs, volume.Top.UID, volume.Top.GID)
		}
	}
	p.box, err = sandbox.Open(ctx, options)
	p.volumes = volumes{box: p.box, real: map[*kernel.Volume]*realVolume{}}
	return err
}

// runPod runs the init containers in turn, and then the others. It reports whether all of them worked.
func (p *play) runPod(ctx context.Context, pod *node.Pod, again bool) (bool, error) {
	processes := ownProcesses(pod)
	if len(processes) == 0 { // Tekton's affinity assistant, which only holds the claims
		p.disks.Mount(pod, false)
		return true, nil
	}
	if err := p.open(ctx); err != nil {
		return false, err
	}
	mounted := p.disks.Mount(pod, false)
	p.box.NewPod(pod.Network)
	runs := make([]*containerRun, len(processes))
	for i, process := range processes {
		runs[i] = &containerRun{process: process, variant: process, mounted: mounted, again: again, readiness: readinessOf(process, p.Timeout)}
		if variant := p.variants[process]; variant != nil {
			runs[i].variant = variant
		}
		p.box.Unpack(ctx, process.Image)
	}
	started, err := p.runContainers(ctx, runs)
	for _, run := range slices.Backward(started) {
		p.finish(run)
	}
	if err == nil {
		err = p.box.Err()
	}
	if err != nil {
		return false, err
	}
	return p.record(runs, started), nil
}

// runContainers returns those that it started, in that order.
func (p *play) runContainers(ctx context.Context, runs []*containerRun) (started []*containerRun, err error) {
	for _, group := range inOrder(runs) {
		// Tekton's steps are all created before the first of them runs.
		for _, run := range runs {
			if err == nil && run.task == nil && (slices.Contains(group, run) || run.role() == workload.Step && group[0].role() == workload.Step) {
				err = p.create(ctx, run)
			}
		}
		if err != nil {
			return started, err
		}
		for _, run := range group {
			p.start(run)
			started = append(started, run)
		}
		for _, run := range group {
			p.await(ctx, run)
		}
		p.volumes.pull(group)
		goOn := true
		for _, run := range group {
			run.readResults()
			goOn = goOn && (run.letsOthersRun() || run.role() == workload.Sidecar && !run.state.Ended)
		}
		if !goOn {
			break
		}
	}
	return started, ctx.Err()
}

func (r *containerRun) letsOthersRun() bool {
	return r.works || r.waits || r.process.Container.ContinueOnError
}

func (r *containerRun) role() workload.Role {
	return r.process.Container.Role
}

// inOrder groups the containers that start together.
func inOrder(runs []*containerRun) [][]*containerRun {
	var first, steps [][]*containerRun
	var main []*containerRun
	for _, run := range runs {
		switch run.role() {
		case workload.Main:
			main = append(main, run)
		case workload.Step:
			steps = append(steps, []*containerRun{run})
		default:
			first = append(first, []*containerRun{run})
		}
	}
	if len(main) > 0 {
		steps = append(steps, main)
	}
	return append(first, steps...)
}

// create has the model make mount points, subPaths and the working directory, and the real volumes follow.
func (p *play) create(ctx context.Context, run *containerRun) error {
	task, denial := run.mounted.Create(ctx, run.variant)
	if denial != nil {
		return fmt.Errorf("%s cannot be created: %s", run.process.Title(), denial)
	}
	run.task = task
	p.volumes.push(task.FS, run.mounted)
	return nil
}

func (p *play) start(run *containerRun) {
	process := run.variant
	if p.Starting != nil {
		p.Starting(process.Pod.Workload.Ref + " " + process.Title())
	}
	process.Enter(run.task)
	p.volumes.push(run.task.FS, run.mounted)
	container := sandbox.Container{
		Image: process.Image.Digest, Argv: process.Argv, Dir: run.task.Dir, Hostname: process.Pod.Hostname(),
		Credentials: process.Credentials, ReadOnly: process.ReadOnlyRoot, OpenInput: process.Spec.Stdin || process.Spec.TTY,
		Made: madeByRuntime(run.task.FS), Mounts: p.volumes.mounts(run.task.FS),
		RootMode: process.Pod.Runtime.RootMode, StreamMode: process.Pod.Runtime.StreamMode,
	}
	container.MemoryLimit, _ = memoryLimit(process)
	for _, variable := range process.Env {
		container.Env = append(container.Env, variable.Name+"="+variable.Value)
	}
	run.id = p.box.Start(container)
}

// record keeps the runs, and reports whether the pod worked.
func (p *play) record(runs, started []*containerRun) bool {
	works := true
	for _, run := range runs {
		switch {
		case !slices.Contains(started, run):
			works = false
			p.skip([]*node.Process{run.process}, started[len(started)-1].process.Title()+" did not succeed")
			continue
		case !run.again:
			p.runs[run.process] = run
		case !run.works && !run.waits && (len(run.state.Events) > 0 || run.objection() != nil || !run.process.Pod.Workload.Job): // a job may well refuse to do its work twice
			run.detail += " in a second pod on the same claim"
			p.runs[run.process] = run
		}
		works = works && run.letsOthersRun()
	}
	return works
}
