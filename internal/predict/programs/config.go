package programs

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/predict/dryrun"
)

// A syntax reads the text of a configuration file into the instance's settings.
type syntax func(in *instance, file, text string)

// readConfig reads a file, every file in a folder, or those that a pattern matches.
func (in *instance) readConfig(name string) {
	defer in.Descend()()
	info, exists := in.Stat(name)
	switch {
	case name == "":
	case !dryrun.Known(name):
		in.incomplete = true
	case exists && info.IsDir():
		in.readMatches(name + "/*")
	case !exists && strings.ContainsAny(name, "*?["):
		in.readMatches(name)
	case !exists:
		in.incomplete = in.incomplete || in.TestFile('e', name).Unsure() || len(in.given["config"]) > 0
	default:
		in.Wording.Symptom = "{name}: cannot open {path}: {error}"
		text, read := in.ReadFile(name)
		if read.Failed() {
			in.failure = in.failure.And(read)
		}
		for line := range strings.Lines(text) {
			in.incomplete = in.incomplete || strings.HasPrefix(strings.TrimSpace(line), dryrun.Unknown)
		}
		in.syntax(in, name, strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	}
}

func (in *instance) readMatches(glob string) {
	for _, name := range in.Glob(glob, false) {
		if info, _ := in.Stat(name); !info.IsDir() || !dryrun.Known(name) {
			in.readConfig(name)
		}
	}
}

// include reads a file that another names, from that one's folder.
func (in *instance) include(from, name string) {
	if !path.IsAbs(name) && dryrun.Known(name) {
		name = path.Join(path.Dir(from), name)
	}
	if strings.ContainsAny(name, "*?[") || !in.TestFile('e', name).Failed() {
		in.readConfig(name)
	}
}

// words splits a line at blanks outside quotes, up to a comment.
func words(line string) []string {
	var found []string
	for line = strings.TrimSpace(line); line != "" && line[0] != '#'; line = strings.TrimSpace(line) {
		word := ""
		if quote := line[:1]; quote == `"` || quote == "'" {
			word, line, _ = strings.Cut(line[1:], quote)
		} else if end := strings.IndexAny(line, " \t"); end >= 0 {
			word, line = line[:end], line[end:]
		} else {
			word, line = line, ""
		}
		found = append(found, word)
	}
	return found
}

// directives reads "name value", "name = value" or "name: value" lines. A
// setting's value is the first word; the second is the setting "name 2".
// includes are the directives that name more files.
func directives(includes string) syntax { return sections("", includes) }

// sections is directives for a file with [sections], of which only some count.
// If none is named all do, each setting also as "section.name".
func sections(wanted, includes string) syntax {
	return func(in *instance, file, text string) {
		section := ""
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if end := strings.IndexAny(line, " \t=:"); end > 0 && line[0] != '[' {
				line = line[:end] + " " + strings.TrimPrefix(strings.TrimLeft(strings.TrimPrefix(line[end:], ":"), " \t"), "=")
			}
			switch parts := words(line); {
			case len(parts) == 0 || strings.HasPrefix(line, ";"):
			case line[0] == '[':
				section = strings.Trim(parts[0], "[]")
			case among(parts[0], includes) && len(parts) > 1:
				in.include(file, parts[1])
			case wanted == "" || among(section, wanted):
				in.addDirective(section, parts)
			}
		}
	}
}

func (in *instance) addDirective(section string, parts []string) {
	parts = append(parts, "yes")[:max(2, len(parts))]
	in.file.add(parts[0], parts[1])
	if section != "" {
		in.file.add(section+"."+parts[0], parts[1])
	}
	if len(parts) > 2 {
		in.file.add(parts[0]+" 2", parts[2])
	}
}

// yamlTree reads YAML or JSON. A setting's name is its keys joined by dots; lists add none.
func yamlTree(in *instance, file, text string) {
	documents, err := manifest.Parse(manifest.NewSource(file, []byte(text)))
	var tree any
	if err != nil || len(documents) == 0 || documents[0].Decode(&tree) != nil {
		in.incomplete = in.incomplete || err != nil
		return
	}
	var add func(name string, value any)
	add = func(name string, value any) {
		in.Spend(1)
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				add(strings.TrimPrefix(name+"."+key, "."), inner)
			}
		case []any:
			for _, inner := range value {
				add(name, inner)
			}
		case nil:
		default:
			in.file.add(name, scalarText(value))
		}
	}
	add("", tree)
}

func scalarText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
