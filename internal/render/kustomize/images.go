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
	// seen holds the images of each object that has been walked, so that a later entry walks only those that it changes.
	seen map[*resource][]string
}

func newImageSetter(specs fieldSpecs) imageSetter {
	return imageSetter{specs: specs, seen: map[*resource][]string{}}
}

// set follows one entry, and reports whether it matches any image.
func (i imageSetter) set(a *assembly, entry *manifest.Node) (matched bool, err error) {
	matches, err := a.imageMatcher(entry)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(a.resources, func(r *resource) bool { return slices.ContainsFunc(jobImageVolumes(r), matches) }) {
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
	err = a.update(a.writing(entry, func(r *resource) (*resource, error) {
		if known, walked := i.seen[r]; walked && !slices.ContainsFunc(known, matches) || r.kind == "CustomResourceDefinition" {
			return r, nil
		}
		images = nil
		node, err := inContainers(r.node, s)
		if err == nil {
			r, err = s.apply(r.with(node), i.specs...)
		}
		i.seen[r] = images
		return r, err
	}))
	return matched, err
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

// namePattern tells the images that a name stands for, with any digest. The name is a regular
// expression, but nearly always one with only dots, which needs no compiling.
func namePattern(name string) (func(image string) bool, error) {
	if undotted := strings.ReplaceAll(name, ".", ""); regexp.QuoteMeta(undotted) != undotted {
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

func (l *layer) setImage(a *assembly, images imageSetter, entry *manifest.Node) error {
	matched, err := images.set(a, entry)
	if err == nil && !matched {
		l.noteIdleImage(a, entry, images.seen)
	}
	return err
}
