package engine

import (
	"regexp"
	"strings"
)

// MaxSize bounds what a policy may build, in bytes. It is the largest request that the API server takes.
const MaxSize = 3 << 20

// ErrTooLarge is the answer of a rule that goes past a bound.
const ErrTooLarge = Unknown("it takes more time or memory than a policy is given")

// Field follows keys through maps, and returns nil if they lead nowhere.
func Field(value any, path ...string) any {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// Text is Field for a string.
func Text(value any, path ...string) string {
	text, _ := Field(value, path...).(string)
	return text
}

// Items is Field for a list.
func Items(value any, path ...string) []any {
	items, _ := Field(value, path...).([]any)
	return items
}

// CheckSize refuses a value past MaxSize, without visiting more of it than that.
func CheckSize(value any) error {
	if remaining(value, MaxSize) < 0 {
		return ErrTooLarge
	}
	return nil
}

func remaining(value any, room int) int {
	room -= 4
	switch value := value.(type) {
	case string:
		room -= len(value)
	case []any:
		for i := 0; i < len(value) && room >= 0; i++ {
			room = remaining(value[i], room)
		}
	case map[string]any:
		for key, field := range value {
			if room < 0 {
				break
			}
			room = remaining(field, room-len(key))
		}
	}
	return room
}

var copyOperation = regexp.MustCompile(`\bcopy\b`)

// CheckCopies refuses a JSON patch with many copy operations, each of which can double the object.
func CheckCopies(patch string) error {
	const limit = 8
	if len(copyOperation.FindAllStringIndex(patch, limit+1)) > limit {
		return ErrTooLarge
	}
	return nil
}

// CutRegistry splits an image's reference after its registry, which is "" if it names none.
func CutRegistry(image string) (registry, rest string) {
	registry, rest, qualified := strings.Cut(image, "/")
	if !qualified || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		return "", image
	}
	return registry, rest
}
