package trial

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

// Waiting goes by how long all of a container's processes have been asleep, not by the
// clock, so that a slow machine takes longer and comes to the same verdict.
const (
	pollInterval  = 50 * time.Millisecond
	probeInterval = 500 * time.Millisecond
	// settled is the sleep after which a server that is ready has done starting. Many bind their port first, and die after.
	settled = 300 * time.Millisecond
	// stayedUp is the sleep after which a server with no port and no probe counts as working.
	stayedUp = 3 * time.Second
	// stalled is the sleep after which a server that is not ready is taken never to be.
	stalled = 15 * time.Second
	// neverAsleep is how long to wait for any sleep of a program that is always busy.
	neverAsleep = 10 * time.Second
)

// await follows a container until it ends, is ready, or has had its time.
func (p *play) await(ctx context.Context, run *containerRun) {
	w := waiter{play: p, run: run, began: time.Now(), readiness: run.readiness}
	for ctx.Err() == nil && run.detail == "" {
		run.state = p.box.Watch(run.id, pollInterval)
		if run.state.Started && !run.state.Ended && !w.hooked {
			w.hooked = true
			if !p.postStart(run) {
				return
			}
		}
		run.waits = w.onlyWaits(run.state)
		if run.waits {
			run.detail, p.waiting[run.process.Container] = "only waits for the network, which it does not get here", true
			return
		}
		run.works, run.detail = w.judge(run.state)
	}
	if run.works && !run.state.Ended {
		run.users = run.state.Users
		// A master outlives the workers that could not step down, and keeps its port open.
		if run.state.Workers == 0 {
			run.limp("has no workers left", func(e sandbox.Event) bool { return e.ByWorker && e.Fatal && stepsDown(e) && run.complainsOf(e) })
		}
	}
}

// postStart runs the container's hook. If that fails the kubelet kills the container, so the hook's state becomes the run's.
func (p *play) postStart(run *containerRun) bool {
	hooks := run.process.Spec.Lifecycle
	if hooks == nil || hooks.PostStart == nil || hooks.PostStart.Exec == nil || len(hooks.PostStart.Exec.Command) == 0 {
		return true
	}
	hook := p.box.Execute(run.id, hooks.PostStart.Exec.Command, p.Timeout)
	switch {
	case hook.Ended && hook.ExitCode == 0, p.box.Watch(run.id, 0).Ended: // a container that ends takes its hook with it
		return true
	case hook.Ended:
		run.detail = "had a postStart hook that exited with " + strconv.Itoa(hook.ExitCode)
	default:
		run.detail = fmt.Sprintf("had a postStart hook that did not finish within %s", p.Timeout)
	}
	run.state = hook
	return false
}

type waiter struct {
	*play
	readiness
	run                    *containerRun
	began, probed, readyAt time.Time
	hooked                 bool
	ready                  string // how it showed that it is ready
}

// judge returns an empty detail while it is too early to say.
func (w *waiter) judge(state sandbox.State) (works bool, detail string) {
	late := time.Since(w.began) > w.Timeout
	if state.Ended {
		return w.judgeEnd(state)
	}
	if w.ready == "" && w.mayServe && state.Started {
		w.ready, w.readyAt = w.sign(state), time.Now()
	}
	switch {
	case w.ready != "" && (state.Idle >= settled || time.Since(w.readyAt) > neverAsleep/2 || late):
		return true, w.ready
	case late && (!w.mayServe || !state.Started), late && w.mayExit && w.probe == nil && w.ports == nil:
		return false, fmt.Sprintf("did not finish within %s", w.Timeout)
	case !late && (state.Idle < stalled+w.slowStart || !w.mayServe || w.probe == nil && w.ports == nil):
		return false, ""
	case w.probe != nil:
		return false, "never passed its probe"
	case w.ports != nil:
		return false, "never opened port " + strconv.Itoa(w.ports[0])
	}
	return true, "stayed up"
}

// sign says how a server shows that it is ready, if it does by now.
func (w *waiter) sign(state sandbox.State) string {
	switch {
	case w.probe != nil:
		if time.Since(w.probed) > probeInterval && (w.probe.Command != nil || len(state.Ports) > 0) {
			w.probed = time.Now()
			if w.box.Probe(w.run.id, *w.probe) {
				return "passed its probe"
			}
		}
	case w.ports != nil:
		if at := slices.IndexFunc(w.ports, func(port int) bool { return slices.Contains(state.Ports, port) }); at >= 0 {
			return "opened port " + strconv.Itoa(w.ports[at])
		}
	case len(state.Ports) > 0 && len(w.run.process.Pod.Processes) == 1:
		return "opened port " + strconv.Itoa(state.Ports[0])
	case w.mayExit && w.run.role() != workload.Sidecar:
	case state.Idle >= stayedUp || time.Since(w.began) > neverAsleep:
		return "stayed up"
	}
	return ""
}
