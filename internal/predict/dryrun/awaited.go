package dryrun

import "landfall/internal/node/kernel"

// awaited holds what is known of the files that come and go while a script waits, by their resolved paths.
type awaited struct {
	// comings has, for a file that may be there at any moment or not, the unknown that decides it.
	comings map[string]string
	// unmade has, for a file that a server would have made, the denials that it died of.
	unmade map[string][]*Denial
	// missed has, for a file that was tested and missing, the number of sleeps until then.
	missed map[string]int
	sleeps int
}

func (c *Container) awaiting() *awaited {
	if c.awaited == nil {
		c.awaited = &awaited{comings: map[string]string{}, unmade: map[string][]*Denial{}, missed: map[string]int{}}
	}
	return c.awaited
}

// Sleep notes that a script lets time pass, in which others may act.
func (c *Container) Sleep() {
	c.Wait()
	c.awaiting().sleeps++
}

// KeepsWhileRunning notes a pid file or a socket of a server that started with the given status.
func (p *Process) KeepsWhileRunning(name string, started Status) {
	if !p.Resolves(name) {
		return
	}
	a := p.awaiting()
	if _, resolved := p.locate(name); started.Failed() {
		a.unmade[resolved] = started.Causes
	} else {
		a.comings[resolved] = "whether " + p.Describe() + " is running by then"
	}
}

// testMissing is the status of a test on a file that the model lacks. One that a script
// asks for again after a sleep is taken to be made by someone else, sooner or later.
func (p *Process) testMissing(missing *kernel.Denial) Status {
	a := p.awaiting()
	if causes := a.unmade[missing.Path]; len(causes) > 0 && a.comings[missing.Path] == "" {
		return Failure.Because(causes)
	}
	unknown := a.comings[missing.Path]
	if unknown == "" && (!p.OwnsMarker || missing.Blocker.Unlisted != "") {
		unknown = p.unlisted(missing.Blocker)
	}
	if unknown == "" {
		unknown = p.History.doubt(missing.Blocker.Mount, missing.Path, existence)
	}
	switch sleeps, again := a.missed[missing.Path]; {
	case unknown != "":
		return Unsure(unknown)
	case !again:
		a.missed[missing.Path] = a.sleeps
		p.activity.Changes++ // so that a loop gets another round
	case sleeps < a.sleeps:
		return Unsure("when something makes " + missing.Path)
	}
	return Failure
}
