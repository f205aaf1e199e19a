package ksops

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// reference matches what godotenv takes for the use of a variable.
var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\(?\{?([A-Z0-9_]+)`) })

// readGodotenv reads an env file with the parser that KSOPS uses. It never passes on that parser's
// errors, which quote the rest of the file.
func readGodotenv(content *sops.Content, at manifest.Position) (values, error) {
	plaintext, err := content.Bytes(sops.Layout{})
	if err != nil {
		return nil, err
	}
	text, stored := string(plaintext), storedKeys(content, at)
	if content.Format() == sops.Binary && text == secret.Placeholder {
		return values{secret.Placeholder: manifest.NewString(secret.Placeholder, at)}, nil
	}
	variables, err := godotenv.Unmarshal(text)
	if err != nil {
		key := firstUnreadable(text, stored)
		return nil, manifest.Errorf(stored.position(key), "KSOPS cannot read the variable %s", orUnnamed(key)).
			WithHint(`a name may hold only letters, digits, "_" and "."; a value that opens a quote must close it`)
	}
	if key, loses := firstLoss(text, variables); loses {
		return nil, manifest.Errorf(stored.position(key), `KSOPS would drop part of the value of %s: it takes "$" and what follows for a variable, which the file does not define`, key).
			WithHint(`put the value in single quotes, with "landfall secret edit"`)
	}
	result := make(values, len(variables))
	for key, value := range variables {
		result[key] = manifest.NewString(value, stored.position(key))
	}
	return result, nil
}

// firstLoss finds a variable whose value refers to one that is not defined, and so loses that
// text. It defines them all and sees which values change.
func firstLoss(text string, variables map[string]string) (key string, found bool) {
	var defined strings.Builder
	for _, match := range reference().FindAllStringSubmatch(text, -1) {
		defined.WriteString(match[1] + "=undefined\n")
	}
	probed, _ := godotenv.Unmarshal(defined.String() + text) // the text is known to parse
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		if probed[key] != variables[key] {
			return key, true
		}
	}
	return "", false
}

// firstUnreadable returns the name on the first line that does not parse, if that name is readable
// in the encrypted file too.
func firstUnreadable(text string, stored keyPositions) string {
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(line, "=")
		if _, err := godotenv.Unmarshal(line); err != nil {
			if _, known := stored.byKey[key]; known {
				return key
			}
		}
	}
	return ""
}

func orUnnamed(key string) string {
	if key == "" {
		return "on one of this file's lines"
	}
	return key
}

// keyPositions says where an encrypted file has each of its keys.
type keyPositions struct {
	byKey    map[string]manifest.Position
	fallback manifest.Position
}

func storedKeys(content *sops.Content, fallback manifest.Position) keyPositions {
	positions := keyPositions{byKey: map[string]manifest.Position{}, fallback: fallback}
	for _, document := range content.Nodes() {
		for _, field := range document.Fields() {
			positions.byKey[strings.TrimSpace(strings.TrimPrefix(field.Key, "export "))] = field.At
		}
	}
	return positions
}

func (p keyPositions) position(key string) manifest.Position {
	if at, ok := p.byKey[key]; ok {
		return at
	}
	return p.fallback
}
