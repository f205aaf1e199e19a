package parallel

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// ErrFault marks a panic. It says nothing about the user's input.
var ErrFault = errors.New("a fault in landfall, please report it")

// Guard turns a panic into an error, so that one odd input leaves the others examined,
// and no trace is printed past the redaction of secrets.
func Guard(work func() error) (err error) {
	defer Recover(&err)
	return work()
}

// Recover is Guard for a defer statement.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	// Another value than the runtime's own may quote the input, and so a Secret.
	if _, ok := cause.(runtime.Error); !ok {
		cause = fmt.Sprintf("a panic with a %T", cause)
	}
	*err = fmt.Errorf("%w: %v in %s", ErrFault, cause, panicSite())
}

// panicSite names the innermost function of ours on the stack of a panic.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if name, ours := strings.CutPrefix(frame.Function, "landfall/internal/"); ours || !more {
			return fmt.Sprintf("%s, line %d", name, frame.Line)
		}
	}
}
