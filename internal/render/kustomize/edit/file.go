// Package edit changes a kustomization file as `kustomize edit` does: it writes
// every field anew in the order that it had, with the comments moved above it.
//
// Unlike kustomize it keeps line ends and the comments at the end of the file,
// and replaces the file in one step, so that a build beside it never sees half.
package edit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// fieldOrder is the order in which new fields are written.
const fieldOrder = `apiVersion kind metadata sortOptions resources bases namePrefix nameSuffix namespace crds
commonLabels labels commonAnnotations patchesStrategicMerge patchesJson6902 patches configMapGenerator
secretGenerator helmCharts helmChartInflationGenerator helmGlobals generatorOptions vars images imageTags
replacements replicas configurations generators transformers validators components openapi buildMetadata`

const byteOrderMark = "\ufeff"

// An object is a YAML map.
type object = map[string]any

// A File is a kustomization that is being edited.
type File struct {
	path   string
	text   string // as it was read
	fields object
}

// Open reads the kustomization in the current folder.
func Open() (*File, error) {
	found := existing(".")
	if len(found) == 0 {
		return nil, errors.New("there is no kustomization.yaml here; run this in the kustomization's folder, or run `kustomize create`")
	} else if len(found) > 1 {
		return nil, fmt.Errorf("there is more than one kustomization file (%s); keep one", strings.Join(found, ", "))
	}
	source, err := manifest.ReadFile(found[0])
	if err != nil {
		return nil, err
	}
	file := &File{path: found[0], text: string(source.Text), fields: object{}}
	if err := file.read(source); err != nil {
		return nil, err
	}
	file.modernize()
	return file, nil
}

// Create starts a kustomization in the current folder, which must have none.
func Create() (*File, error) {
	if found := existing("."); len(found) > 0 {
		return nil, fmt.Errorf("%s exists already; change it with `kustomize edit`", found[0])
	}
	file := &File{path: kustomize.FileNames()[0], fields: object{}}
	file.modernize()
	return file, nil
}

func existing(dir string) []string {
	var found []string
	for _, name := range kustomize.FileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			found = append(found, name)
		}
	}
	return found
}

// read refuses whatever writing the file again would lose.
func (f *File) read(source *manifest.Source) error {
	documents, err := manifest.Parse(source)
	switch {
	case err != nil || len(documents) == 0:
		return err
	case len(documents) > 1 || !documents[0].Is(manifest.Map):
		return manifest.Errorf(documents[len(documents)-1].At, "a kustomization must be one map").WithHint("move other documents to files of their own")
	}
	var written object
	if err := yaml.Unmarshal(source.Text, &written); err != nil {
		return manifest.Errorf(source.At(0, 0), "%w", err)
	}
	for _, field := range documents[0].Fields() {
		name, known := canonical(field.Key)
		if !known {
			return manifest.Errorf(field.At, "unknown field %s", field.Key).WithHint("remove it").Suggest(field.Key, strings.Fields(fieldOrder))
		}
		if wanted := kindOf(name); !field.IsNull() && field.Kind != wanted {
			return manifest.Errorf(field.At, "%s must be %s, not %s", name, wanted, field.Kind).WithHint("correct the value")
		}
		f.fields[name] = written[field.Key]
	}
	return nil
}

// canonical returns the spelling of a field. Kustomize reads any case.
func canonical(key string) (string, bool) {
	for name := range strings.FieldsSeq(fieldOrder) {
		if strings.EqualFold(name, key) {
			return name, true
		}
	}
	return "", false
}

func kindOf(field string) manifest.Kind {
	switch field {
	case "apiVersion", "kind", "namePrefix", "nameSuffix", "namespace":
		return manifest.String
	case "metadata", "sortOptions", "commonLabels", "commonAnnotations", "helmGlobals", "generatorOptions", "openapi":
		return manifest.Map
	}
	return manifest.List
}

// modernize fills in the type and moves old fields to their successors, as any edit by kustomize does.
func (f *File) modernize() {
	if isEmpty(f.fields["kind"]) {
		f.fields["kind"] = "Kustomization"
	}
	if isEmpty(f.fields["apiVersion"]) {
		f.fields["apiVersion"] = "kustomize.config.k8s.io/v1beta1"
		if f.fields["kind"] == "Component" {
			f.fields["apiVersion"] = "kustomize.config.k8s.io/v1alpha1"
		}
	}
	for old, successor := range map[string]string{"bases": "resources", "imageTags": "images"} {
		appendTo(f.fields, successor, listIn(f.fields, old)...)
		delete(f.fields, old)
	}
	for _, generator := range slices.Concat(f.entries("configMapGenerator"), f.entries("secretGenerator")) {
		if !isEmpty(generator["env"]) {
			appendTo(generator, "envs", generator["env"])
			delete(generator, "env")
		}
	}
}

// Save writes the file.
func (f *File) Save() error {
	text, err := f.format(func(comment string) string { return comment })
	if err == nil && !f.isHeldBy(text) {
		// An indented comment that comes to follow a block of text would join it.
		text, err = f.format(func(comment string) string { return strings.TrimLeft(comment, " ") })
	}
	if err != nil {
		return err
	}
	text = bytes.ReplaceAll(text, []byte("\n"), []byte(f.lineEnd()))
	if strings.HasPrefix(f.text, byteOrderMark) {
		text = append([]byte(byteOrderMark), text...)
	}
	return atomicfile.Update(atomicfile.Change{Path: f.path, Old: []byte(f.text), New: text})
}

func (f *File) lineEnd() string {
	for _, end := range []string{"\r\n", "\n", "\r"} {
		if strings.Contains(f.text, end) {
			return end
		}
	}
	return "\n"
}

func (f *File) isHeldBy(text []byte) bool {
	var got, want object
	plain, err := (&File{fields: f.fields}).format(nil)
	return errors.Join(err, yaml.Unmarshal(text, &got), yaml.Unmarshal(plain, &want)) == nil && reflect.DeepEqual(got, want)
}

func (f *File) format(adjust func(comment string) string) ([]byte, error) {
	order, comments := f.layout(adjust)
	var text []byte
	for _, name := range order {
		text = append(text, comments[name]...)
		if isEmpty(f.fields[name]) {
			continue
		}
		field, err := yaml.Marshal(object{name: f.fields[name]})
		if err != nil {
			return nil, err
		}
		text = append(text, field...)
	}
	return append(text, comments[""]...), nil
}

// layout returns the order of all fields, and the comments and blank lines that
// stood above or inside each. Comments that end the file are under "".
func (f *File) layout(adjust func(comment string) string) (order []string, comments map[string]string) {
	comments = map[string]string{}
	var pending strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(f.text, byteOrderMark), f.lineEnd(), "\n")) {
		line = strings.TrimRight(line, "\r\n")
		if content := strings.TrimLeft(line, " "); content == "" || content[0] == '#' {
			pending.WriteString(adjust(line) + "\n")
			continue
		}
		key, _, _ := strings.Cut(line, ":")
		if name, known := canonical(key); known && !slices.Contains(order, name) {
			order = append(order, name)
		}
		if len(order) > 0 && pending.Len() > 0 {
			comments[order[len(order)-1]] += pending.String()
			pending.Reset()
		}
	}
	if strings.Contains(pending.String(), "#") {
		comments[""] = pending.String()
	}
	for name := range strings.FieldsSeq(fieldOrder) {
		if !slices.Contains(order, name) {
			order = append(order, name)
		}
	}
	return order, comments
}

// entries returns the maps in a list field. Changing one changes the file.
func (f *File) entries(field string) []object {
	var entries []object
	for _, item := range listIn(f.fields, field) {
		if entry, ok := item.(object); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

func listIn(parent object, key string) []any {
	list, _ := parent[key].([]any)
	return list
}

func appendTo[T any](parent object, key string, items ...T) {
	for _, item := range items {
		parent[key] = append(listIn(parent, key), item)
	}
}

// mapIn returns the map under a key, which it makes if there is none.
func mapIn(parent object, key string) object {
	if _, ok := parent[key].(object); !ok {
		parent[key] = object{}
	}
	return parent[key].(object)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case object:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false
}

// compact removes the fields that kustomize would not write.
func compact(entry object) object {
	for key, value := range entry {
		if isEmpty(value) {
			delete(entry, key)
		}
	}
	return entry
}
