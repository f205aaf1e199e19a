package helm

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"
)

// durationFunctions are those of Helm 4.3. All but mustToDuration take what is no duration for zero.
var durationFunctions = sync.OnceValue(func() template.FuncMap {
	return template.FuncMap{
		"mustToDuration":       toDuration,
		"durationNanoseconds":  ofDuration(time.Duration.Nanoseconds),
		"durationMicroseconds": ofDuration(time.Duration.Microseconds),
		"durationMilliseconds": ofDuration(time.Duration.Milliseconds),
		"durationSeconds":      ofDuration(time.Duration.Seconds),
		"durationMinutes":      ofDuration(time.Duration.Minutes),
		"durationHours":        ofDuration(time.Duration.Hours),
		"durationDays":         ofDuration(func(d time.Duration) float64 { return d.Hours() / 24 }),
		"durationWeeks":        ofDuration(func(d time.Duration) float64 { return d.Hours() / 24 / 7 }),
		"durationRoundTo":      func(value, step any) time.Duration { return durationOrZero(value).Round(durationOrZero(step)) },
		"durationTruncateTo":   func(value, step any) time.Duration { return durationOrZero(value).Truncate(durationOrZero(step)) },
	}
})

func ofDuration[T any](measure func(time.Duration) T) func(any) T {
	return func(value any) T { return measure(durationOrZero(value)) }
}

func durationOrZero(value any) time.Duration {
	duration, _ := toDuration(value)
	return duration
}

var errNoDuration = errors.New("the value is neither a duration such as 1h30m nor a number of seconds")

func toDuration(value any) (time.Duration, error) {
	const maxSeconds = math.MaxInt64 / int64(time.Second)
	if duration, ok := value.(time.Duration); ok {
		return duration, nil
	}
	if text, ok := value.(string); ok {
		if duration, err := time.ParseDuration(strings.TrimSpace(text)); err == nil {
			return duration, nil
		}
		if seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
			value = seconds
		}
	}
	switch number := reflect.ValueOf(value); {
	case number.CanInt() && -maxSeconds <= number.Int() && number.Int() <= maxSeconds:
		return time.Duration(number.Int()) * time.Second, nil
	case number.CanFloat() && math.Abs(number.Float())*float64(time.Second) <= math.MaxInt64:
		return time.Duration(number.Float() * float64(time.Second)), nil
	}
	return 0, errNoDuration
}
