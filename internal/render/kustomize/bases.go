package kustomize

import "sync"

// baseKey holds all that a base's objects depend on.
type baseKey struct {
	dir            string
	restricted     bool
	origin         string
	schema         *schema
	usedBuiltin    bool
	chartNamespace string // only for a base with a chart that takes it
}

// sharedBases lets all the builds of a run share the work on each base.
type sharedBases struct {
	finished sync.Map // baseKey → *assembly

	mutex    sync.Mutex // guards attempts, and each one's needs
	attempts map[baseKey]*attempt
}

// attempt is the first layer's work on a base.
type attempt struct {
	done   chan struct{}
	failed bool
	needs  []*attempt // its own bases
}

// leadsTo reports whether an attempt cannot end before another does.
func (a *attempt) leadsTo(other *attempt, seen map[*attempt]bool) bool {
	if a == other {
		return true
	}
	seen[a] = true
	for _, needed := range a.needs {
		if !seen[needed] && needed.leadsTo(other, seen) {
			return true
		}
	}
	return false
}

// join returns the attempt at a base, and whether it is the caller's to make. It returns
// nil if waiting would deadlock: two builds have entered a cycle of bases at different points.
func (s *sharedBases) join(key baseKey, from *attempt) (joined *attempt, first bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	joined = s.attempts[key]
	if joined == nil {
		joined, first = &attempt{done: make(chan struct{}), failed: true}, true
		s.attempts[key] = joined
	} else if from != nil && joined.leadsTo(from, map[*attempt]bool{}) {
		return nil, false
	}
	if from != nil {
		from.needs = append(from.needs, joined)
	}
	return joined, first
}

// assembleOnce assembles a base, or returns what another layer has made of it.
func (l *layer) assembleOnce(a *assembly) (*assembly, error) {
	anyNamespace := baseKey{dir: l.dir, restricted: l.restricted, origin: l.origin.String(), schema: a.schema, usedBuiltin: a.usedBuiltinSchema}
	thisNamespace := anyNamespace
	thisNamespace.chartNamespace = "/" + l.parent.chartNamespace()

	joined, first := l.bases.join(anyNamespace, l.attempt)
	switch {
	case first:
		l.attempt = joined
		defer close(joined.done)
	case joined == nil:
		l.repeating = true
	default:
		<-joined.done
		l.repeating = l.repeating || joined.failed
	}
	for _, key := range []baseKey{anyNamespace, thisNamespace} {
		if done, ok := l.bases.finished.Load(key); ok && !l.parent.insideAny(done.(*assembly)) {
			return done.(*assembly), nil
		}
	}
	if err := l.assemble(a); err != nil {
		return nil, err
	}
	a.index = nil // only the objects are needed from here on
	if a.hasCharts {
		l.bases.finished.Store(thisNamespace, a)
	} else {
		l.bases.finished.Store(anyNamespace, a)
	}
	if first {
		joined.failed = false
	}
	return a, nil
}

// insideAny reports whether including an assembly's kustomizations from here would count as a cycle.
func (l *layer) insideAny(a *assembly) bool {
	for included := range a.included {
		if l.outerWithin(included.dir) != nil {
			return true
		}
	}
	return false
}

// eachEntry is each, except that a failure is repeated along one path only: there may be very many.
func (l *layer) eachEntry(count int, work func(i int) error) error {
	if !l.repeating {
		return l.each(count, work)
	}
	for i := range count {
		if err := work(i); err != nil {
			return err
		}
	}
	return nil
}
