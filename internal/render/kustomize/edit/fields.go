package edit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// Set sets namespace, namePrefix or nameSuffix. An empty value removes the field.
func (f *File) Set(field, value string) {
	texts := map[string]*string{"namespace": &f.fields.Namespace, "namePrefix": &f.fields.NamePrefix, "nameSuffix": &f.fields.NameSuffix}
	*texts[field] = value
}

// SetImages takes arguments of the form [NAME=]IMAGE[:TAG][@DIGEST]. Each replaces
// the whole entry of its name, except for the parts that it gives as "*".
func (f *File) SetImages(arguments []string) error {
	earlier := byName(f.fields.Images, func(image types.Image) string { return image.Name })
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
		old := earlier[name]
		images[name] = types.Image{Name: name, NewName: orKept(newName, old.NewName), NewTag: orKept(tag, old.NewTag), Digest: orKept(digest, old.Digest)}
	}
	f.fields.Images = sortedByName(images)
	return nil
}

func orKept(part, old string) string {
	if part == "*" {
		return old
	}
	return part
}

// splitImage splits IMAGE[:TAG][@DIGEST]. It does not take a registry's port for a tag.
func splitImage(image string) (name, tag, digest string) {
	start := max(0, strings.Index(image, "/"))
	rest, digest, _ := strings.Cut(image[start:], "@")
	rest, tag, _ = strings.Cut(rest, ":")
	return image[:start] + rest, tag, digest
}

// SetReplicas takes arguments of the form NAME=COUNT.
func (f *File) SetReplicas(arguments []string) error {
	replicas := byName(f.fields.Replicas, func(replica types.Replica) string { return replica.Name })
	for _, argument := range arguments {
		name, number, _ := strings.Cut(argument, "=")
		count, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return fmt.Errorf("%q is not of the form NAME=COUNT", argument)
		}
		replicas[name] = types.Replica{Name: name, Count: count}
	}
	f.fields.Replicas = sortedByName(replicas)
	return nil
}

// byName returns a list's entries by their names. The first of a name wins.
func byName[T any](list []T, name func(T) string) map[string]T {
	entries := map[string]T{}
	for _, entry := range slices.Backward(list) {
		entries[name(entry)] = entry
	}
	return entries
}

func sortedByName[T any](entries map[string]T) []T {
	var list []T
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, entries[name])
	}
	return list
}

func (f *File) pairs(field string) *map[string]string {
	return map[string]*map[string]string{"commonLabels": &f.fields.CommonLabels, "commonAnnotations": &f.fields.CommonAnnotations}[field] //nolint:staticcheck // kustomize edit still writes commonLabels
}

// AddPairs adds arguments of the form KEY:VALUE to commonLabels or commonAnnotations.
func (f *File) AddPairs(field string, arguments []string, force bool) error {
	return addPairs(f.pairs(field), arguments, force)
}

// AddLabels adds pairs to the first entry of labels that leaves selectors alone and treats templates as asked.
func (f *File) AddLabels(arguments []string, includeTemplates, force bool) error {
	i := slices.IndexFunc(f.fields.Labels, func(entry types.Label) bool {
		return !entry.IncludeSelectors && entry.IncludeTemplates == includeTemplates
	})
	if i < 0 {
		i, f.fields.Labels = len(f.fields.Labels), append(f.fields.Labels, types.Label{IncludeTemplates: includeTemplates})
	}
	return addPairs(&f.fields.Labels[i].Pairs, arguments, force)
}

func addPairs(pairs *map[string]string, arguments []string, force bool) error {
	all := types.CopyMap(*pairs)
	for _, argument := range arguments {
		key, value, _ := strings.Cut(argument, ":")
		if key == "" {
			return fmt.Errorf("%q is not of the form KEY:VALUE", argument)
		}
		if _, taken := (*pairs)[key]; taken && !force {
			return fmt.Errorf("%s is in the kustomization already; add --force to replace it", key)
		}
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		all[key] = value
	}
	*pairs = all
	return nil
}

// RemovePairs removes keys from commonLabels or commonAnnotations.
func (f *File) RemovePairs(field string, keys []string, mayBeAbsent bool) error {
	pairs := *f.pairs(field)
	for _, key := range keys {
		if _, present := pairs[key]; !present && !mayBeAbsent {
			return fmt.Errorf("%s has no %s; add --ignore-non-existence to allow that", field, key)
		}
		delete(pairs, key)
	}
	return nil
}
