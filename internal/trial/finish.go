package trial

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
	"landfall/internal/trial/sandbox"
)

const maxKnocks = 4

// finish stops a container as the kubelet would, takes what is still to be learnt from it, and removes it.
func (p *play) finish(run *containerRun) {
	if !run.state.Ended && run.works {
		p.exercise(run)
	}
	if run.wouldBeKilled() {
		run.works, run.waits, run.detail = false, false, "went past its memory limit"
	}
	if !run.works {
		for _, name := range pathsIn(lastLines(run.state.Log, complaintLines)) {
			if way := p.box.Look(run.id, name); way != nil {
				run.named = append(run.named, way)
			}
		}
	}
	if p.Minimize {
		run.changes = p.box.Changes(run.id)
	}
	p.box.Remove(run.id)
	p.volumes.pull([]*containerRun{run})
}

// exercise takes a server that was ready through a connection and a request to stop.
func (p *play) exercise(run *containerRun) {
	run.state = p.box.Watch(run.id, 0)
	if run.state.Ended { // while the others were starting
		run.works, run.detail = run.readiness.judgeEnd(run.state)
		return
	}
	p.knock(run)
	switch {
	case !run.state.Ended:
		p.stop(run)
	case run.works && run.state.ExitCode != 0:
		_, ending := run.readiness.judgeEnd(run.state)
		run.works, run.detail = false, run.detail+", but then "+ending
	}
}

// knock connects to a server's ports. One that starts a process for each connection only then finds that
// it cannot step down. A minimum must hold further in, so there sshd is greeted in its own words.
func (p *play) knock(run *containerRun) {
	ports, earlier := run.state.Ports, len(run.state.Events)
	for _, port := range ports[:min(len(ports), maxKnocks)] {
		p.box.Probe(run.id, sandbox.Probe{Port: port, Timeout: leastProbeTimeout, Hold: true, Echo: p.Minimize})
	}
	if len(ports) > 0 {
		p.settle(run, settled/2)
		later := run.state.Events[min(earlier, len(run.state.Events)):]
		run.limp("fails on each connection", func(e sandbox.Event) bool {
			return e.Fatal && stepsDown(e) && slices.ContainsFunc(later, func(other sandbox.Event) bool { return other.Call == e.Call })
		})
	}
}

// settle waits until the container has ended or has been asleep for a time.
func (p *play) settle(run *containerRun, asleep time.Duration) {
	for began := time.Now(); time.Since(began) < neverAsleep/2; {
		run.state = p.box.Watch(run.id, pollInterval)
		if run.state.Ended || min(run.state.Idle, time.Since(began)) >= asleep {
			return
		}
	}
}

// stepsDown is true of the calls with which a server gives up root's powers.
func stepsDown(event sandbox.Event) bool {
	return event.Operation == finding.OpSetUser || event.Operation == finding.OpSetGroups || event.Needs == kernel.SysChroot
}

func (r *containerRun) complainsOf(event sandbox.Event) bool {
	return mentionsError(lastLines(r.state.Log, logLines), event)
}

// limp fails a server that is up, if it was denied something that matters.
func (r *containerRun) limp(trouble string, matters func(sandbox.Event) bool) {
	if denied := filter(r.state.Events, matters); r.works && len(denied) > 0 {
		r.works, r.detail, r.limping = false, r.detail+", but "+trouble, denied
	}
}

// stop is when a server that keeps its data in memory first finds that it cannot save.
func (p *play) stop(run *containerRun) {
	signal := stopSignal(run.process.Image.Config.StopSignal)
	p.box.Stop(run.id, signal)
	p.settle(run, settled)
	run.stopsClean = run.state.Ended && (run.state.ExitCode == 0 || run.state.ExitCode == 128+signal)
	if !run.stopsClean {
		run.limp("could not save when it was asked to stop", func(e sandbox.Event) bool {
			return e.Stopping && e.Operation == finding.OpWrite && (e.ByMain || e.ByWorker) && run.complainsOf(e)
		})
	}
}

// stopSignal returns the Linux number of an image's STOPSIGNAL.
func stopSignal(name string) int {
	const term = 15
	number, _ := strconv.Atoi(name)
	return cmp.Or(number, map[string]int{"HUP": 1, "INT": 2, "QUIT": 3, "USR1": 10, "USR2": 12, "WINCH": 28}[strings.TrimPrefix(strings.ToUpper(name), "SIG")], term)
}
