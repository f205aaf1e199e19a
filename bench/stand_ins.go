package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
)

// standInImages writes an OCI layout with an image for each name in a repository, since the real
// ones are out of reach. Each is one of the lab's Debian servers under a small layer of its own.
func (s *session) standInImages(r repository) (dir string, count int, err error) {
	names, err := s.imagesNamedIn(r)
	if err != nil {
		return "", 0, err
	}
	servers, err := labServers("nginx", "postgres", "redis", "haproxy", "openldap")
	if err != nil {
		return "", 0, err
	}
	index := v1.ImageIndex(empty.Index)
	for i, name := range names {
		own, err := crane.Layer(map[string][]byte{"etc/image-name": []byte(name)})
		if err != nil {
			return "", 0, err
		}
		image, err := mutate.AppendLayers(servers[i%len(servers)], own)
		if err != nil {
			return "", 0, err
		}
		named := v1.Descriptor{Annotations: map[string]string{"io.containerd.image.name": name}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: named})
	}
	dir = filepath.Join(s.scratch, r.name+"-images")
	_, err = layout.Write(dir, index)
	return dir, len(names), err
}

func (s *session) imagesNamedIn(r repository) ([]string, error) {
	whoami := exec.CommandContext(s.ctx, s.landfall, "whoami", "--offline", "--load-restrictor", "LoadRestrictionsNone", "--format", "json", r.dir)
	out, err := whoami.Output() // status 3 says that the images are missing
	var answer struct {
		Pods []struct{ Containers []struct{ Image string } }
	}
	if json.Unmarshal(out, &answer) != nil {
		return nil, fmt.Errorf("%v gave no answer: %w", whoami, err)
	}
	names := map[string]bool{}
	for _, pod := range answer.Pods {
		for _, container := range pod.Containers {
			names[container.Image] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func labServers(tags ...string) ([]v1.Image, error) {
	index, err := layout.ImageIndexFromPath(labImages())
	if err != nil {
		return nil, fmt.Errorf("%w; run ../shared/lab/images build", err)
	}
	return partial.FindImages(index, func(image v1.Descriptor) bool {
		return slices.Contains(tags, image.Annotations["org.opencontainers.image.ref.name"])
	})
}
