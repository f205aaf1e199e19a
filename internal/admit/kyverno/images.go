package kyverno

import (
	"cmp"
	"strings"

	"landfall/internal/admit/engine"
)

// imagesOf returns the variable images.
func imagesOf(object map[string]any) map[string]any {
	images := map[string]any{}
	for _, path := range [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		for _, list := range []string{"initContainers", "containers", "ephemeralContainers"} {
			byName := map[string]any{}
			for _, container := range engine.Items(engine.Field(object, path...), list) {
				byName[engine.Text(container, "name")] = imageInfo(engine.Text(container, "image"))
				images[list] = byName
			}
		}
	}
	return images
}

// imageInfo splits a reference as Kyverno does, which adds docker.io but not library/.
func imageInfo(image string) map[string]any {
	rest, digest, _ := strings.Cut(image, "@")
	registry, path := engine.CutRegistry(rest)
	registry = cmp.Or(registry, "docker.io")
	path, tag, _ := strings.Cut(path, ":")
	if tag == "" && digest == "" {
		tag = "latest"
	}
	tagged := registry + "/" + path + ":" + tag
	info := map[string]any{"registry": registry, "path": path, "name": path[strings.LastIndex(path, "/")+1:], "reference": tagged, "referenceWithTag": tagged}
	if tag != "" {
		info["tag"] = tag
	}
	if digest != "" {
		info["digest"], info["reference"] = digest, registry+"/"+path+"@"+digest
	}
	return info
}
