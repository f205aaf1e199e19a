package engine

import (
	"errors"

	"landfall/internal/admit/celpolicy"
)

// FaultOf returns a fault of CEL as an error, which is an Unknown if that is.
func FaultOf(fault *celpolicy.Fault) error {
	switch {
	case fault == nil:
		return nil
	case fault.Unknown:
		return Unknown(fault.Message)
	}
	return errors.New(fault.Message)
}

// JudgeCEL returns a program's denials. An expression that fails is one too, unless failures are ignored.
func (s *Subject) JudgeCEL(program *celpolicy.Program, in celpolicy.Input, ignoreFailure bool) (denials []Denial, unknown error) {
	matches, fault := program.Matches(in)
	var results []celpolicy.Denial
	if fault != nil {
		results = []celpolicy.Denial{{Text: fault.Message, Fault: fault}}
	} else if matches {
		results = program.Validate(in)
	}
	for _, result := range results {
		if err := FaultOf(result.Fault); IsUnknown(err) {
			unknown = err
		} else if err == nil || !ignoreFailure {
			denials = append(denials, Denial{Message: result.Text, At: program.FieldOf(s.Subject, in, result), Cause: result.At, Failed: err != nil})
		}
	}
	if len(denials) > 0 {
		return denials, nil
	}
	return nil, unknown
}
