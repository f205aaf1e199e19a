package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// Note is one link in a chain of causes: a remark about a place.
type Note struct {
	At   Position
	Text string
}

// Error is a fault in the user's input. It never holds the value of a Secret.
type Error struct {
	At      Position
	Object  string // as Object.Ref gives it, where one object is concerned
	Message string
	Notes   []Note // other places that take part
	Hint    string // the remedy
	Err     error  // the cause, for errors.Is; it is not printed
}

// Errorf returns an Error at a position.
func Errorf(at Position, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{At: at, Message: cause.Error(), Err: cause}
}

// WithHint sets the remedy.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithNote adds a related place.
func (e *Error) WithNote(at Position, format string, args ...any) *Error {
	e.Notes = append(e.Notes, Note{At: at, Text: fmt.Sprintf(format, args...)})
	return e
}

// Suggest makes the hint the candidate that word is a near miss of, if there is one.
func (e *Error) Suggest(word string, candidates []string) *Error {
	if nearest, ok := Closest(word, candidates); ok {
		e.Hint = fmt.Sprintf("did you mean %s?", nearest)
	}
	return e
}

// Error returns the position, object and message. Whoever prints it adds the notes and the hint.
func (e *Error) Error() string {
	parts := []string{e.At.String(), e.Object, e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (e *Error) Unwrap() error { return e.Err }
