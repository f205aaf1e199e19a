package plan

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
	"landfall/internal/source"
)

// This file holds what the deployers share in reading the values of a release.

// ReadIn reads a file that a field names, by its path under the top of a source.
func (s *Site) ReadIn(root, path string, written *manifest.Node) (*manifest.Source, error) {
	_, err := helm.Tree{Root: root, Files: s.Files}.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		failure := absentFile(written)
		if near, ok := s.NearestPath(root, path); ok {
			failure.Hint = "did you mean " + source.Relative(root, near) + "?"
			if filepath.Dir(near) == filepath.Dir(path) {
				failure.Hint = "did you mean " + strings.TrimSuffix(written.Text, filepath.Base(path)) + filepath.Base(near) + "?"
			}
		}
		return nil, failure
	}
	if err != nil {
		return nil, err
	}
	return s.Files.Read(path)
}

// Pull returns a chart from a repository or a registry.
func (s *Site) Pull(reference helm.Reference) (*helm.Chart, error) {
	if s.IsWaiting() { // the work will be done again, and perhaps with another chart
		return nil, Unknownf("it waits for another object")
	}
	return s.Charts.Engine.Pull(s.Context(), reference)
}

// FileOfChart returns a file of a chart that was pulled.
func FileOfChart(chart *helm.Chart, name string, written *manifest.Node) (*manifest.Source, error) {
	if file := chart.File(name); file != nil {
		return file, nil
	}
	return nil, absentFile(written).WithHint("the path starts at the top of chart %s", chart.Name())
}

func absentFile(written *manifest.Node) *manifest.Error {
	return &manifest.Error{At: written.At, Message: "the values file " + written.Text + " does not exist", Hint: "add it, or correct the path", Err: fs.ErrNotExist}
}

// AddInlineValues adds values that are written in an object, as a map or as the text of one.
func AddInlineValues(release *helm.Release, values *manifest.Node) error {
	if values.IsNull() {
		return nil
	}
	if !values.IsScalar() {
		release.Values, release.Editable = append(release.Values, values), values
		return nil
	}
	if file := values.IncludedFile(); file != nil {
		documents, err := manifest.ParseAs(file, []byte(values.Text))
		release.Values = append(release.Values, documents...)
		return err
	}
	documents, err := manifest.ParseAs(manifest.NewSource("", nil), []byte(values.Text))
	if failure, ok := errors.AsType[*manifest.Error](err); ok {
		return manifest.Errorf(values.At, "line %d of these values: %s", failure.At.Line, failure.Message).WithHint("%s", failure.Hint)
	}
	for _, document := range documents {
		release.Values = append(release.Values, document.Placed(values.At))
	}
	return err
}

// Data returns the texts of a ConfigMap or a Secret, by key.
func Data(holder manifest.Object) map[string]*manifest.Node {
	texts := map[string]*manifest.Node{}
	for _, section := range []string{"data", "stringData"} {
		for _, field := range holder.Get(section).Fields() {
			text := field.String()
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && section == "data" && holder.Kind() == "Secret" && !strings.HasPrefix(text, secret.Placeholder) {
				text = string(decoded)
			}
			texts[field.Key] = manifest.NewString(text, field.At)
		}
	}
	return texts
}

// IsSealed reports whether a text is encrypted, or stands for what is.
func IsSealed(text string) bool { return secret.IsMasked(text) || strings.Contains(text, sops.Marker) }

// Namespace returns one that a deployer makes, with the labels and annotations of some metadata, which may be nil.
func Namespace(name string, at manifest.Position, metadata *manifest.Node) []manifest.Object {
	if name == "" {
		return nil
	}
	tree := manifest.NewMap(at).With(manifest.NewString("v1", at), "apiVersion").With(manifest.NewString("Namespace", at), "kind").
		With(manifest.NewString(name, at), "metadata", "name")
	for _, section := range []string{"labels", "annotations"} {
		if marks := metadata.Get(section); !marks.IsEmpty() {
			tree = tree.With(marks, "metadata", section)
		}
	}
	return []manifest.Object{{Node: tree}}
}

// ImageTag returns the tag of the image that the cluster's Deployment of some name runs, and that container.
func (s *Site) ImageTag(name string) (string, *manifest.Node) {
	object, _ := s.Get(manifest.ID{Group: "apps", Kind: "Deployment", Name: name})
	container := object.Get("spec", "template", "spec", "containers", "0")
	image, _, _ := strings.Cut(container.Get("image").String(), "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag, container
}
