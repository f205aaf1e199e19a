// Package trial runs admitted pods on this machine, and says whether they work.
//
// The result of a check goes in. Each container runs in a sandbox with the credentials,
// mounts and order that node and workload worked out. Out come an outcome for each
// container and, where a denied call made one fail, a finding under check's rules.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/parallel"
	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

// The limits of one pod, or one Tekton run, unless Options has others.
const (
	DefaultTimeout   = time.Minute
	DefaultMemory    = 2 << 30
	DefaultDisk      = 1 << 30
	DefaultProcesses = 1024
)

// maxParallel bounds the pods that run at once, since each may use all its limits.
const maxParallel = 4

// Options configure Run. Zero limits stand for the defaults.
type Options struct {
	Sandbox sandbox.Options
	// Timeout is how long one container may take to end or to become ready.
	Timeout time.Duration
	// RevealSecrets gives containers the values of Secrets, in place of placeholders.
	RevealSecrets bool
	// Minimize finds the least that each container works with.
	Minimize bool
	// Starting, if set, is told of each container as it starts. It is called from any goroutine.
	Starting func(title string)
}

// A Verdict is how a container fared.
type Verdict string

// The verdicts.
const (
	Works        Verdict = "works"
	Fails        Verdict = "fails"        // for a reason that a finding gives
	Inconclusive Verdict = "inconclusive" // it did not work, and no denial is the reason
	PassedOver   Verdict = "passed over"  // an init container that only waits for the network
	NotRun       Verdict = "not run"
)

// An Outcome is what became of one container.
type Outcome struct {
	Object, Task, Container string

	Verdict Verdict
	// Detail says what it did, such as "opened port 80" or "exited with 1".
	Detail string
	// Identity is what the kernel gave its entry point, or nil if it never ran.
	Identity *kernel.Credentials
	// Log has its last lines of output.
	Log []string
	// Minimum is set by Options.Minimize, if the container can be made to work.
	Minimum *Minimum
}

// Run tries every admitted pod of a result, and returns that result with what it found.
// The error is a *sandbox.UnavailableError if this machine cannot run containers.
func Run(ctx context.Context, result *check.Result, options Options) ([]Outcome, *check.Result, error) {
	options.setDefaults()
	units := podGroupsOf(ctx, result.Pods, options)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := parallel.For(running, min(runtime.GOMAXPROCS(0), maxParallel), units, func(u *podGroup) error {
		err := u.try(running)
		if err != nil {
			stop(err) // the others would run to their timeouts for nothing
		}
		return err
	})
	if err := cmp.Or(ctx.Err(), context.Cause(running), err); err != nil {
		return nil, nil, err
	}
	var (
		outcomes  []Outcome
		findings  []finding.Finding
		unchecked []finding.Unchecked
	)
	for _, u := range units {
		outcomes, findings, unchecked = append(outcomes, u.outcomes...), append(findings, u.findings...), append(unchecked, u.unchecked...)
	}
	return outcomes, result.With(findings, unchecked), nil
}

// Prune removes the images that earlier runs unpacked.
func Prune(ctx context.Context, options Options) error {
	options.setDefaults()
	box, err := sandbox.Open(ctx, options.Sandbox)
	if err != nil {
		return err
	}
	defer box.Close()
	box.Prune()
	return box.Err()
}

func (o *Options) setDefaults() {
	limits := &o.Sandbox.Limits
	limits.Memory, limits.Disk = cmp.Or(limits.Memory, DefaultMemory), cmp.Or(limits.Disk, DefaultDisk)
	limits.Processes, o.Timeout = cmp.Or(limits.Processes, DefaultProcesses), cmp.Or(o.Timeout, DefaultTimeout)
}

// A podGroup is what runs in one sandbox: the pods of a Tekton run, or else one pod.
type podGroup struct {
	Options
	pods    []*node.Pod
	checked []*node.Pod // the same pods as the check had them, with no value of a Secret
	redact  func(string) string
	// waiting has the init containers that were seen to wait for the network.
	waiting map[*workload.Container]bool

	outcomes  []Outcome
	findings  []finding.Finding
	unchecked []finding.Unchecked
}

func podGroupsOf(ctx context.Context, pods []*check.Pod, options Options) []*podGroup {
	var units []*podGroup
	for _, pod := range pods {
		if pod.OnNode == nil {
			continue
		}
		run := pod.Workload.Run
		if run == nil || len(units) == 0 || units[len(units)-1].pods[0].Workload.Run != run {
			units = append(units, &podGroup{Options: options, waiting: map[*workload.Container]bool{}, redact: redactorFor(pod.Units, options.RevealSecrets)})
		}
		last := units[len(units)-1]
		last.checked = append(last.checked, pod.OnNode)
		last.pods = append(last.pods, pod.OnNode.Concrete(ctx, options.RevealSecrets))
	}
	return units
}

// try returns an error only for what would stop every other unit too.
func (u *podGroup) try(ctx context.Context) error {
	played, err := u.play(ctx, nil)
	if _, unavailable := errors.AsType[*sandbox.UnavailableError](err); unavailable {
		return err
	}
	for _, pod := range u.pods {
		for _, process := range ownProcesses(pod) {
			u.outcomes = append(u.outcomes, u.conclude(ctx, process, played, err))
		}
	}
	u.findings = append(u.findings, u.unwrittenResults(ctx)...)
	if u.Minimize && err == nil {
		u.minimize(ctx, played)
	}
	return nil
}

func (u *podGroup) conclude(ctx context.Context, process *node.Process, played *play, fault error) Outcome {
	outcome := Outcome{Object: process.Pod.Workload.Ref, Container: process.Container.OwnName, Verdict: NotRun}
	if task := process.Pod.Workload.Task; task != nil {
		outcome.Task = task.Name
	}
	run := played.runs[process]
	if run == nil {
		outcome.Detail = u.explainSkipped(process, played, fault)
		return outcome
	}
	outcome.Verdict, outcome.Detail, outcome.Log = Works, run.detail, u.shownLog(run, logLines)
	if run.state.Started {
		outcome.Identity = &run.state.Identity
	}
	if run.state.Excess.Bytes > 0 && !run.wouldBeKilled() {
		u.findings = append(u.findings, u.outOfMemory(run))
	}
	if run.waits {
		outcome.Verdict = PassedOver
		u.unchecked = append(u.unchecked, process.Unchecked(process.Container.At("name"), false, "it %s, so what it does afterwards was not run", run.detail))
	} else if !run.works {
		outcome.Verdict = u.explainFailure(ctx, run, outcome.Log)
	}
	return outcome
}

// explainFailure records a finding, or else that the container is unchecked.
func (u *podGroup) explainFailure(ctx context.Context, run *containerRun, log []string) Verdict {
	process, reason := run.process, u.inconclusive(run, log)
	found, diagnosed := u.diagnose(ctx, run)
	switch earlier := u.unprepared(process, found); {
	case diagnosed && earlier == nil:
		u.findings = append(u.findings, found)
		return Fails
	case process.Container.ContinueOnError:
		return Works
	case diagnosed:
		reason = fmt.Sprintf("inconclusive: it %s, denied on a volume that %s may prepare once it has a network", run.detail, earlier.Title())
	}
	u.unchecked = append(u.unchecked, process.Unchecked(process.Container.At("name"), true, "%s", reason))
	return Inconclusive
}

// explainSkipped says why a container did not run, and lists it as unchecked if nothing else does.
func (u *podGroup) explainSkipped(process *node.Process, played *play, fault error) string {
	reason, listed := obstacleTo(process)
	checked := u.checked[slices.Index(u.pods, process.Pod)].Process(process.Container.Name)
	switch {
	case !process.Starts && checked.Starts: // the finding is not shown, since it may quote a Secret
		reason, listed = "it would not start with the values that it gets here"+u.standIn(process), false
	case process.Image == nil:
		listed = slices.ContainsFunc(checked.Pod.Unchecked, func(item finding.Unchecked) bool { return item.Blocking })
	case reason == "":
		reason, listed = played.skipped[process], true
	}
	if reason == "" {
		reason, listed = u.redact(fmt.Sprint(fault)), false
	}
	if !listed {
		u.unchecked = append(u.unchecked, process.Unchecked(process.Container.At("image"), true, "it was not run: %s", reason))
	}
	return reason
}

func (u *podGroup) inconclusive(run *containerRun, log []string) string {
	reason := "inconclusive: it " + run.detail + ", and no denied call is the cause"
	if run.state.Limit != "" || !run.state.Started {
		reason = "inconclusive: it " + run.detail
	}
	if len(log) > 0 {
		reason += "; its last line is: " + log[len(log)-1]
	}
	return reason + u.standIn(run.process)
}
