package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// imageSetter follows the entries of images: in every list named containers or
// initContainers, at any depth, and then again where the specs lead.
type imageSetter struct {
	specs fieldSpecs
	// The first entry walks every object, so that a later one need walk only those that it changes.
	// seen then has the images at each place, and byLastPart the places, in order, for each lastPart of an image's name.
	seen       [][]string
	byLastPart map[string][]int
}

func newImageSetter(specs fieldSpecs) *imageSetter {
	return &imageSetter{specs: specs, byLastPart: map[string][]int{}}
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// list enters a place under every name that one of its images can have: that ends at any colon or at sign.
func (i *imageSetter) list(place int, images []string) {
	for _, image := range images {
		for end := range len(image) + 1 {
			if end == len(image) || image[end] == ':' || image[end] == '@' {
				addInOrder(i.byLastPart, lastPart(image[:end]), place)
			}
		}
	}
}

// placesFor returns the places of the objects that may have an image of a name.
func (i *imageSetter) placesFor(a *assembly, name string) []int {
	if part := lastPart(name); i.seen != nil && hasOnlyDots(name) && !strings.Contains(part, ".") {
		return slices.Clone(i.byLastPart[part])
	}
	return a.placesWith()
}

// set follows one entry, and reports whether it matches any image.
func (i *imageSetter) set(a *assembly, entry *manifest.Node) (matched bool, err error) {
	matches, err := a.imageMatcher(entry)
	if err != nil {
		return false, err
	}
	places, isFirst := i.placesFor(a, entry.Get("name").String()), i.seen == nil
	if isFirst {
		i.seen = make([][]string, len(a.resources))
	}
	if slices.ContainsFunc(places, func(place int) bool { return slices.ContainsFunc(jobImageVolumes(a.resources[place]), matches) }) {
		a.meets(versions.CronJobImageVolumes, entry.At)
	}
	var images []string
	s := setter{set: func(e *edit, image *manifest.Node) (_ *manifest.Node, err error) {
		if !image.IsScalar() || matches(image.Text) {
			matched = true
			image, err = e.assignScalar(image, bare(overriddenImage(image.Text, entry), entry.At))
		}
		if err == nil {
			images = append(images, image.Text)
		}
		return image, err
	}}
	walk := a.writing(entry, func(r *resource) (*resource, error) {
		node, err := inContainers(r.node, s)
		if err != nil {
			return r, err
		}
		return s.apply(r.with(node), i.specs...)
	})
	for _, place := range places {
		if !isFirst && !slices.ContainsFunc(i.seen[place], matches) || a.resources[place].kind == "CustomResourceDefinition" {
			continue
		}
		images = nil
		if err := a.updateAt([]int{place}, walk); err != nil {
			return matched, err
		}
		i.seen[place] = images
		i.list(place, slices.Concat(images, jobImageVolumes(a.resources[place])))
	}
	return matched, nil
}

func inContainers(node *manifest.Node, s setter) (*manifest.Node, error) {
	if len(node.Children) == 0 {
		return node, nil
	}
	node, err := mapChildren(node, func(child *manifest.Node) (*manifest.Node, error) { return inContainers(child, s) })
	if err != nil || node.Kind != manifest.List || node.Key != "containers" && node.Key != "initContainers" {
		return node, err
	}
	return mapChildren(node, func(container *manifest.Node) (*manifest.Node, error) {
		if !container.IsNull() && !container.Is(manifest.Map) {
			return nil, manifest.Errorf(container.At, "a container must be a map, not %s", container.Kind).
				WithHint("images looks into every list named %s; set the image with a patch instead", node.Key)
		}
		i := container.FieldIndex("image")
		if i < 0 {
			return container, nil
		}
		image, err := s.set(&edit{}, container.Children[i])
		if err != nil {
			return nil, err
		}
		return container.WithChild(i, image), nil
	})
}

// jobImageVolumes returns the images that the pods of a CronJob mount.
func jobImageVolumes(r *resource) (images []string) {
	if r.kind != "CronJob" {
		return nil
	}
	for _, volume := range r.node.Get("spec", "jobTemplate", "spec", "template", "spec", "volumes").Items() {
		if image := volume.Get("image", "reference"); image != nil {
			images = append(images, image.Text)
		}
	}
	return images
}

// imageMatcher tells the images that an entry is for.
func (a *assembly) imageMatcher(entry *manifest.Node) (func(image string) bool, error) {
	name := entry.Get("name").String()
	matches, err := namePattern(name)
	switch {
	case err != nil && a.meets(versions.BadImagePatternIgnored, entry.Nearest("name")):
		return func(string) bool { return false }, nil
	case err != nil:
		return nil, manifest.Errorf(entry.Nearest("name"), "the image's name is not a valid regular expression: %w", err)
	}
	return func(image string) bool {
		if !matches(image) {
			return false
		}
		if !strings.Contains(image, "@") || strings.Contains(image, "@sha256:") {
			return true
		}
		// The name may itself cover such a digest.
		old, _ := regexp.MatchString("^"+name+imageTag+"$", image)
		return old || a.meets(versions.AnyDigest, entry.At)
	}, nil
}

const (
	imageTag     = `(:[a-zA-Z0-9_.{}-]*)?`
	tagAndDigest = imageTag + `(@[a-zA-Z0-9]+([.+_-][a-zA-Z0-9]+)*:[a-zA-Z0-9_.{}-]*)?$`
)

var imageEnding = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + tagAndDigest) })

// hasOnlyDots reports whether a regular expression has no other mark.
func hasOnlyDots(name string) bool {
	undotted := strings.ReplaceAll(name, ".", "")
	return regexp.QuoteMeta(undotted) == undotted
}

// namePattern tells the images that a name stands for, with any digest. The name is a regular
// expression, but nearly always one with only dots, which needs no compiling.
func namePattern(name string) (func(image string) bool, error) {
	if !hasOnlyDots(name) {
		expression, err := regexp.Compile("^" + name + tagAndDigest)
		return expression.MatchString, err
	}
	return func(image string) bool {
		for i := range len(name) {
			if i >= len(image) || name[i] != image[i] && name[i] != '.' {
				return false
			}
		}
		return imageEnding().MatchString(image[len(name):])
	}, nil
}

func overriddenImage(image string, entry *manifest.Node) string {
	// Before the first slash, a colon is a registry's port.
	host := max(strings.Index(image, "/"), 0)
	name, digest, _ := strings.Cut(image[host:], "@")
	name, tag, _ := strings.Cut(name, ":")
	name = cmp.Or(entry.Get("newName").String(), image[:host]+name)

	newTag, newDigest, tagSuffix := entry.Get("newTag").String(), entry.Get("digest").String(), entry.Get("tagSuffix").String()
	if newTag != "" || newDigest != "" {
		tag, digest = newTag, newDigest
	} else if tagSuffix != "" {
		tag, digest = tag+tagSuffix, ""
	}
	if tag != "" {
		name += ":" + tag
	}
	if digest != "" {
		name += "@" + digest
	}
	return name
}

func (l *layer) setImage(a *assembly, images *imageSetter, entry *manifest.Node) error {
	matched, err := images.set(a, entry)
	if err == nil && !matched {
		l.noteIdleImage(a, entry, images.seen)
	}
	return err
}
