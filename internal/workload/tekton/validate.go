package tekton

import (
	"path"
	"strings"

	"landfall/internal/manifest"
)

// What Tekton's webhook refuses in a step or sidecar, as far as it leaves open
// what would run. Source: pkg/apis/pipeline/v1/container_validation.go.

func validateContainer(container *manifest.Node) *manifest.Error {
	if !container.Is(manifest.Map) {
		return manifest.Errorf(container.At, "a step or sidecar must be a map, not %s", container.Kind).WithHint("give it a name and an image")
	}
	if command := container.Get("command"); !command.IsEmpty() && container.Get("script").String() != "" {
		return manifest.Errorf(command.At, "a step or sidecar may not have both a script and a command").WithHint("remove one")
	}
	if container.Get("ref") == nil {
		return nil
	}
	for _, field := range pick(container, "image", "command", "args", "script", "workingDir", "env", "volumeMounts").Fields() {
		if !field.IsEmpty() {
			return manifest.Errorf(field.At, "a step with a ref may not have its own %s", field.Key).WithHint("set it in the StepAction, by a parameter")
		}
	}
	return nil
}

func validateMounts(step *manifest.Node) *manifest.Error {
	for _, mount := range step.Get("volumeMounts").Items() {
		at := mount.Get("mountPath")
		if folder := path.Clean(at.String()); strings.HasPrefix(folder, "/tekton/") && !strings.HasPrefix(folder, "/tekton/home") {
			return manifest.Errorf(at.At, "a step may not mount a volume under /tekton/, except at /tekton/home").WithHint("choose another mountPath")
		}
	}
	return nil
}
