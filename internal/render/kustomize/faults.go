package kustomize

import (
	"errors"
	"slices"
)

// An effect is what a fault does to the rest of a build that keeps going.
type effect int

const (
	omits  effect = iota // some objects are missing, and the others are as they should be
	spoils               // a change to the objects was not made
)

// A fatal error depends on the way by which a base was reached, so no shared base may hold it.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// A lastFault is an error that has ended the work on a kustomization, after others that did not.
type lastFault struct {
	error
	earlier []error
}

func (f lastFault) Unwrap() error { return f.error }

// FaultsOf returns the faults that a build which kept going has met before an error, and then that error.
func FaultsOf(err error) []error {
	if last, ok := errors.AsType[lastFault](err); ok {
		return slices.Concat(last.earlier, FaultsOf(last.error))
	}
	return []error{err}
}

// tolerate notes an error in the assembly, if the build keeps going. Otherwise it returns it.
func (l *layer) tolerate(a *assembly, err error, does effect) error {
	_, isFatal := errors.AsType[fatal](err)
	mayBeLifted := errors.Is(err, ErrOutsideFolder) && l.options.Reach == "" // the caller then builds again, with a Reach
	if err == nil || !l.options.KeepGoing || isFatal || mayBeLifted || l.ctx.Err() != nil {
		return err
	}
	if !a.unsound { // else it may well follow from the earlier one
		a.faults = append(a.faults, FaultsOf(err)...)
	}
	a.unsound = a.unsound || does == spoils
	return nil
}
