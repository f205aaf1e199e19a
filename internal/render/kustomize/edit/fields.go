package edit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Set sets a field that holds a string, such as namespace. An empty value removes it.
func (f *File) Set(field, value string) { f.fields[field] = value }

// SetImages takes arguments of the form [NAME=]IMAGE[:TAG][@DIGEST]. Each replaces
// the whole entry of its name, except for the parts that it gives as "*".
func (f *File) SetImages(arguments []string) error {
	earlier := f.byName("images")
	images := maps.Clone(earlier)
	for _, argument := range arguments {
		name, image, renames := strings.Cut(argument, "=")
		if !renames {
			name, image = "", argument
		}
		newName, tag, digest := splitImage(image)
		if newName == argument {
			return fmt.Errorf("%q changes nothing; write [NAME=]IMAGE[:TAG][@DIGEST]", argument)
		} else if name == "" {
			name, newName = newName, ""
		}
		entry := object{"name": name, "newName": newName, "newTag": tag, "digest": digest}
		for _, part := range []string{"newName", "newTag", "digest"} {
			if entry[part] == "*" {
				entry[part] = earlier[name][part]
			}
		}
		images[name] = compact(entry)
	}
	f.setSorted("images", images)
	return nil
}

// splitImage does not take a registry's port for a tag.
func splitImage(image string) (name, tag, digest string) {
	start := max(0, strings.Index(image, "/"))
	rest, digest, _ := strings.Cut(image[start:], "@")
	rest, tag, _ = strings.Cut(rest, ":")
	return image[:start] + rest, tag, digest
}

// SetReplicas takes arguments of the form NAME=COUNT.
func (f *File) SetReplicas(arguments []string) error {
	replicas := f.byName("replicas")
	for _, argument := range arguments {
		name, number, _ := strings.Cut(argument, "=")
		count, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return fmt.Errorf("%q is not of the form NAME=COUNT", argument)
		}
		replicas[name] = object{"name": name, "count": count}
	}
	f.setSorted("replicas", replicas)
	return nil
}

// byName returns a list's entries by their names. The first of a name wins.
func (f *File) byName(field string) map[string]object {
	entries := map[string]object{}
	for _, entry := range slices.Backward(f.entries(field)) {
		name, _ := entry["name"].(string)
		entries[name] = entry
	}
	return entries
}

func (f *File) setSorted(field string, entries map[string]object) {
	delete(f.fields, field)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		appendTo(f.fields, field, entries[name])
	}
}

// AddPairs adds arguments of the form KEY:VALUE to commonLabels or commonAnnotations.
func (f *File) AddPairs(field string, arguments []string, force bool) error {
	return addPairs(mapIn(f.fields, field), arguments, force)
}

// AddLabels adds pairs to the first entry of labels that leaves selectors alone and treats templates as asked.
func (f *File) AddLabels(arguments []string, includeTemplates, force bool) error {
	for _, entry := range f.entries("labels") {
		if entry["includeSelectors"] != true && (entry["includeTemplates"] == true) == includeTemplates {
			return addPairs(mapIn(compact(entry), "pairs"), arguments, force)
		}
	}
	entry := compact(object{"includeTemplates": includeTemplates})
	appendTo(f.fields, "labels", entry)
	return addPairs(mapIn(entry, "pairs"), arguments, force)
}

func addPairs(pairs object, arguments []string, force bool) error {
	added := object{}
	for _, argument := range arguments {
		key, value, _ := strings.Cut(argument, ":")
		if key == "" {
			return fmt.Errorf("%q is not of the form KEY:VALUE", argument)
		}
		if _, taken := pairs[key]; taken && !force {
			return fmt.Errorf("%s is in the kustomization already; add --force to replace it", key)
		}
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		added[key] = value
	}
	maps.Copy(pairs, added)
	return nil
}

// RemovePairs removes keys from commonLabels or commonAnnotations.
func (f *File) RemovePairs(field string, keys []string, mayBeAbsent bool) error {
	pairs := mapIn(f.fields, field)
	for _, key := range keys {
		if _, present := pairs[key]; !present && !mayBeAbsent {
			return fmt.Errorf("%s has no %s; add --ignore-non-existence to allow that", field, key)
		}
		delete(pairs, key)
	}
	return nil
}
