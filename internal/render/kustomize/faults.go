package kustomize

import "errors"

// An effect is what a fault does to the rest of a build that keeps going.
type effect int

const (
	omits  effect = iota // some objects are missing, and the others are as they should be
	spoils               // a change to the objects was not made
)

// A fatal error depends on the way by which a base was reached, so no shared base may hold it.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// tolerate notes an error in the assembly, if the build keeps going. Otherwise it returns it.
func (l *layer) tolerate(a *assembly, err error, does effect) error {
	_, isFatal := errors.AsType[fatal](err)
	if err == nil || !l.options.KeepGoing || isFatal || l.ctx.Err() != nil {
		return err
	}
	if !a.unsound { // else it may well follow from the earlier one
		a.faults = append(a.faults, err)
	}
	a.unsound = a.unsound || does == spoils
	return nil
}
