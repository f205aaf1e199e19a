package trial

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/trial/sandbox"
)

// maxWritable bounds the folders that are tried one by one.
const maxWritable = 12

// A Minimum is the least that a container was seen to work with. Taking away any one part of it does harm.
type Minimum struct {
	// Capabilities are those to add after dropping ALL.
	Capabilities kernel.Caps
	// Writable are the folders of the image that it must be able to write, besides its mounts.
	// With none, its root can be read-only.
	Writable []string
}

// A search makes one container ever smaller, while the podGroup's others stay as they worked.
type search struct {
	*podGroup
	process  *node.Process
	others   variants
	before   *play
	baseline *containerRun // the container's run in that play
}

func (u *podGroup) minimize(ctx context.Context, played *play) {
	generous := variants{}
	var processes []*node.Process
	for _, pod := range u.pods {
		processes = append(processes, ownProcesses(pod)...)
	}
	// What fails as it stands is measured from what a runtime gives by default.
	if slices.ContainsFunc(u.outcomes, func(o Outcome) bool { return o.Verdict == Fails }) {
		for _, process := range processes {
			generous[process] = process.WithCaps(process.Caps | process.Pod.Runtime.DefaultCaps | u.capsLacked(process))
			generous[process].ReadOnlyRoot = false
		}
		played, _ = u.play(ctx, generous)
	}
	for i, process := range processes {
		if baseline := played.runs[process]; baseline != nil && baseline.works {
			s := search{podGroup: u, process: process, others: generous, before: played, baseline: baseline}
			caps := s.leastCaps(ctx)
			u.outcomes[i].Minimum = &Minimum{Capabilities: caps, Writable: s.leastWritable(ctx, caps)}
			u.advise(u.outcomes[i])
		}
	}
}

// advise gives the whole set to a finding that knows only of the first capability to be missed.
func (u *podGroup) advise(outcome Outcome) {
	for i, found := range u.findings {
		if found.Rule == finding.CapabilityMissing && found.Task == outcome.Task && found.Container == outcome.Container && outcome.Minimum.Capabilities != 0 {
			u.findings[i].Fix = "drop ALL, and add the fewest that it was seen to work with: " + outcome.Minimum.Capabilities.String()
		}
	}
}

func (u *podGroup) capsLacked(process *node.Process) (caps kernel.Caps) {
	for _, found := range u.findings {
		for _, denial := range found.Denials {
			if found.Container == process.Container.OwnName {
				caps |= capsNamed(denial.Capabilities)
			}
		}
	}
	return caps
}

// attempt runs a variant, and reports whether it is as good as the baseline.
func (s search) attempt(ctx context.Context, variant *node.Process) (*containerRun, bool) {
	replaced := maps.Clone(s.others)
	replaced[s.process] = variant
	played, err := s.play(ctx, replaced)
	run := played.runs[s.process]
	return run, err == nil && run != nil && run.works && s.asGood(run) && s.laterOnesWork(played)
}

// laterOnesWork guards against a script that shrugs off a denial, and leaves its volume unfit for the next container.
func (s search) laterOnesWork(played *play) bool {
	for process, before := range s.before.runs {
		if now := played.runs[process]; before.works && (now == nil || !now.works) {
			return false
		}
	}
	return true
}

// asGood goes beyond staying up: the same users run, it ends as it did, and it is denied nothing new that matters.
func (s search) asGood(run *containerRun) bool {
	if !slices.Equal(run.users, s.baseline.users) || s.baseline.stopsClean && !run.stopsClean {
		return false
	}
	log := lastLines(run.state.Log, len(run.state.Log))
	return !slices.ContainsFunc(run.state.Events, func(e sandbox.Event) bool { return s.isNew(e) && matters(e, log) })
}

func (s search) isNew(event sandbox.Event) bool {
	return !slices.ContainsFunc(s.baseline.state.Events, func(old sandbox.Event) bool {
		return old.Call == event.Call && old.Program == event.Program && old.Port == event.Port && path.Dir(old.Path) == path.Dir(event.Path)
	})
}

// matters leaves out what a script tries and does without, such as a chmod of a folder that is right already.
func matters(event sandbox.Event, log []string) bool {
	switch event.Operation {
	case finding.OpSetUser, finding.OpSetGroups, finding.OpBind, finding.OpEscalate, finding.OpExecute:
		return true
	case finding.OpWrite, finding.OpCreate:
		return !strings.Contains(event.Call, "access") && !strings.Contains(event.Path, "__pycache__")
	default:
		return !event.Suspected && (event.ByMain || event.ByWorker) && mentionsError(log, event) && (event.Path == "" || mentionsPath(log, event))
	}
}

// leastCaps starts from none and adds what the denials ask for, which takes few runs, and then tries to do without each.
func (s search) leastCaps(ctx context.Context) kernel.Caps {
	given := s.baseline.variant
	var caps kernel.Caps
	for caps != given.Caps {
		run, good := s.attempt(ctx, given.WithCaps(caps))
		if good {
			break
		}
		if more := capsAskedFor(run) & given.Caps &^ caps; more != 0 {
			caps |= more
		} else {
			caps = given.Caps
		}
	}
	return capsNamed(shrink(caps.Names(), func(names []string) bool {
		_, good := s.attempt(ctx, given.WithCaps(capsNamed(names)))
		return good
	}))
}

func capsNamed(names []string) (caps kernel.Caps) {
	for _, name := range names {
		caps |= kernel.CapNamed(name)
	}
	return caps
}

// shrink takes items away until each that is left is needed. One may be needed only because of
// another: with FOWNER a script makes a folder private, and then needs DAC_OVERRIDE to read it.
// The caller has already tried none at all.
func shrink[T any](items []T, works func([]T) bool) []T {
	for at, needed := 0, 0; needed < len(items) && len(items) > 1; at %= len(items) {
		if fewer := slices.Delete(slices.Clone(items), at, at+1); works(fewer) {
			items, needed = fewer, 0
		} else {
			at, needed = at+1, needed+1
		}
	}
	return items
}

func capsAskedFor(run *containerRun) (caps kernel.Caps) {
	if run == nil {
		return 0
	}
	for _, event := range run.state.Events {
		if _, denial := run.replay(event); denial != nil {
			caps |= denial.Needs
		}
	}
	return caps
}

// leastWritable makes the root read-only but for the folders that were written, and then tries to do without each.
func (s search) leastWritable(ctx context.Context, caps kernel.Caps) []string {
	given := s.baseline.variant.WithCaps(caps)
	works := func(dirs []string) bool {
		_, good := s.attempt(ctx, given.WithWritable(dirs))
		return good
	}
	dirs := s.writtenDirs(ctx)
	if given.ReadOnlyRoot || works(nil) {
		return nil
	}
	if slices.Contains(dirs, "/") || !works(dirs) {
		return []string{"/"}
	}
	return shrink(dirs, works)
}

// writtenDirs returns the image's folders in which the baseline changed something, none inside another.
func (s search) writtenDirs(ctx context.Context) []string {
	changes := s.baseline.changes
	parents := map[string]bool{}
	for _, change := range changes {
		parents[path.Dir(change.Path)] = true
	}
	for _, made := range madeByRuntime(s.baseline.task.FS) {
		parents[made.Path] = true // not the container's own doing
	}
	var dirs []string
	for _, change := range changes {
		// An overlay copies a folder up when something in it changes, and keeps it after that has been deleted.
		if parents[change.Path] {
			continue
		}
		dir := path.Join("/", change.Path)
		for entry, _ := s.process.Image.Lstat(ctx, dir); dir != "/" && (entry == nil || entry.Kind != image.Dir); entry, _ = s.process.Image.Lstat(ctx, dir) {
			dir = path.Dir(dir)
		}
		dirs = append(dirs, dir)
	}
	for dirs = outermost(dirs); len(dirs) > maxWritable; dirs = outermost(dirs) {
		deepest := slices.MaxFunc(dirs, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		dirs = append(dirs, path.Dir(deepest))
	}
	return dirs
}

func outermost(dirs []string) []string {
	all := map[string]bool{}
	for _, dir := range dirs {
		all[dir] = true
	}
	return filter(slices.Sorted(maps.Keys(all)), func(dir string) bool {
		for dir != "/" {
			dir = path.Dir(dir)
			if all[dir] {
				return false
			}
		}
		return true
	})
}
