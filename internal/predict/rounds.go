package predict

import (
	"maps"
	"slices"

	"landfall/internal/predict/dryrun"
)

// maxRounds bounds how many failures in a row are reported for one container.
const maxRounds = 24

// A round is one dry run of the container from its start.
type round struct {
	*dryrun.Container
	status dryrun.Status
}

// stuck reports whether the script gave up with no denial in hand.
func (r round) stuck() bool { return r.status.Failed() && len(r.status.Causes) == 0 }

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

// A search finds all that a container dies of. Whenever denials end it, it is started
// afresh with the commands that made them let through. The last round thus records
// every failure in order, and leaves the volumes as the cured container would.
type search struct {
	*container
	restore func()
	spent   int
}

// followToEnd returns the last round and the commands that it lets through, each with
// the unknown that decides whether it is reached.
func (c *container) followToEnd() (last round, failures map[string]string) {
	s := &search{container: c, restore: c.task.FS.Checkpoint()}
	failures = map[string]string{}
	last = s.cure(failures, nil)
	if last.stuck() {
		last = s.findCause(last, failures)
	}
	final := last
	if c.Container.ContinueOnError && len(failures) > 0 { // the next step sees it fail
		final = s.rerun(nil, nil)
	}
	c.history = final.History
	return last, failures
}

func (s *search) rerun(failures map[string]string, watched *dryrun.Site) round {
	if s.spent > 0 {
		s.restore()
	}
	r := s.follow(failures, watched)
	s.spent += 1 + r.Spent()
	return r
}

func (s *search) exhausted() bool { return s.spent >= 2*dryrun.MaxSteps }

// cure adds to failures until no further denial ends the container.
func (s *search) cure(failures map[string]string, watched *dryrun.Site) round {
	for n := 1; ; n++ {
		last, before := s.rerun(failures, watched), len(failures)
		if n == maxRounds || s.exhausted() {
			return last
		}
		for _, command := range last.fatalCommands() {
			if _, seen := failures[command]; !seen {
				failures[command] = last.status.Doubt
			}
		}
		if len(failures) == before {
			return last
		}
	}
}

// findCause is for a script that kept a verdict in a variable, or tried several places. It lets
// the latest denied commands through, one at a time and then together. They are the cause
// only if the script then cannot give up at that place any more: that it merely might not is no proof.
func (s *search) findCause(stuck round, failures map[string]string) round {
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
		if s.exhausted() {
			break
		}
		tried := maps.Clone(failures)
		for _, command := range commands {
			tried[command] = ""
		}
		next := s.cure(tried, stuck.status.Site)
		sure := stuck.status.Site != nil || next.status.Succeeded() || next.status.Likely
		if sure && !next.MayEndAtWatched && !next.status.Failed() {
			maps.Copy(failures, tried)
			return next
		}
	}
	return s.rerun(failures, nil)
}
