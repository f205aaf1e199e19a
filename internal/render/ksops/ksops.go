// Package ksops runs KSOPS and SopsSecretGenerator documents without their plugins.
//
// A document from a kustomization's generators goes in, and the objects that the plugin would
// print come out, with the annotations that tell kustomize how to merge and name them.
package ksops

import (
	"context"
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// Generator runs the documents of one kustomization.
type Generator struct {
	Secrets *secret.Reader
	// Read returns the file that a document names at a position, by a path from the kustomization's folder.
	Read func(path string, at manifest.Position) (*manifest.Source, error)
	// Each calls work for every index below count, side by side, until one fails.
	Each func(count int, work func(i int) error) error
}

// Result is what a document generates.
type Result struct {
	Documents []*manifest.Node
	Unchecked []finding.Unchecked
}

// Handles reports whether a generator's document is one of the two kinds. How its plugin would be
// started, by folder or by annotation, makes no difference.
func Handles(document *manifest.Node) bool {
	return isKSOPS(document) || isSopsSecretGenerator(document)
}

func isKSOPS(document *manifest.Node) bool {
	object := manifest.Object{Node: document}
	return object.Group() == "viaduct.ai" && (strings.EqualFold(object.Kind(), "ksops") || object.Kind() == "ksops-exec")
}

// prefetch decrypts a document's files side by side. Their errors come again, in order, when they are used.
func (g Generator) prefetch(ctx context.Context, document *manifest.Node) {
	var paths []*manifest.Node
	for _, holder := range append([]*manifest.Node{document}, document.Get("secretFrom").Items()...) {
		for _, field := range []string{"files", "binaryFiles", "envs"} {
			paths = append(paths, holder.Get(field).Items()...)
		}
	}
	_ = g.Each(len(paths), func(i int) error {
		path := paths[i].String()
		_, err := g.content(ctx, path[strings.LastIndex(path, "=")+1:], paths[i].At)
		return err
	})
}

// Generate runs a document that Handles accepts.
func (g Generator) Generate(ctx context.Context, document *manifest.Node) (Result, error) {
	g.prefetch(ctx, document)
	if !isKSOPS(document) {
		generated, err := g.sopsSecret(ctx, document)
		return Result{Documents: []*manifest.Node{generated}}, err
	}
	if err := checkLists(document, "files", "secretFrom"); err != nil {
		return Result{}, err
	}
	if document.Get("files").IsNull() && document.Get("secretFrom").IsNull() {
		return Result{}, manifest.Errorf(document.At, "a ksops generator needs files or secretFrom").WithHint("list the encrypted manifests under files")
	}
	var result Result
	for _, entry := range document.Get("files").Items() {
		source, err := g.Read(entry.String(), entry.At)
		if err != nil {
			return Result{}, err
		}
		documents, unchecked, err := g.Secrets.NamedDocuments(ctx, source)
		if err != nil {
			return Result{}, err
		}
		result.Documents, result.Unchecked = append(result.Documents, documents...), append(result.Unchecked, unchecked...)
	}
	for _, entry := range document.Get("secretFrom").Items() {
		generated, err := g.secretFrom(ctx, entry)
		if err != nil {
			return Result{}, err
		}
		result.Documents = append(result.Documents, generated)
	}
	return result, nil
}

// checkLists refuses a field that is not a list, and a misspelt one, whose files the plugin would skip.
func checkLists(holder *manifest.Node, names ...string) error {
	for _, field := range holder.Fields() {
		known := slices.Contains(names, field.Key)
		switch meant, near := manifest.Closest(field.Key, names); {
		case !known && near:
			return manifest.Errorf(field.At, "the generator has no field %q", field.Key).WithHint("did you mean %q?", meant)
		case known && !field.IsNull() && !field.Is(manifest.List):
			return manifest.Errorf(field.At, "%s must be a list", field.Key).WithHint(`start each entry with "- "`)
		}
	}
	return nil
}

func (g Generator) secretFrom(ctx context.Context, entry *manifest.Node) (*manifest.Node, error) {
	if err := checkLists(entry, "files", "binaryFiles", "envs"); err != nil {
		return nil, err
	}
	stringData, data := values{}, values{}
	if err := g.addFiles(ctx, stringData, entry.Get("files")); err != nil {
		return nil, err
	}
	if err := g.addFiles(ctx, data, entry.Get("binaryFiles")); err != nil {
		return nil, err
	}
	if err := g.addEnvs(ctx, stringData, entry.Get("envs"), readGodotenv); err != nil {
		return nil, err
	}
	generated, err := newSecret(entry)
	return data.encoded().into(stringData.into(generated, "stringData"), "data"), err
}

// newSecret returns a Secret with the metadata and type that a generator or its entry gives.
func newSecret(from *manifest.Node) (*manifest.Node, error) {
	if from.Get("metadata", "name").String() == "" {
		return nil, manifest.Errorf(from.At, "the generated Secret has no name").WithHint("add metadata.name")
	}
	generated := manifest.NewMap(from.At).
		With(manifest.NewString("v1", from.At), "apiVersion").
		With(manifest.NewString("Secret", from.At), "kind").
		With(manifest.NewMap(from.Nearest("metadata")), "metadata")
	for _, path := range [][]string{{"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "labels"}, {"metadata", "annotations"}, {"type"}} {
		if field := from.Get(path...); field.String() != "" || len(field.Fields()) > 0 {
			generated = generated.With(field.Rewrite(asString), path...)
		}
	}
	return generated, nil
}

// asString reads a scalar as the plugins do, whose fields are all strings.
func asString(node *manifest.Node) *manifest.Node {
	if !node.IsScalar() || node.Is(manifest.String) {
		return node
	}
	return manifest.NewString(node.String(), node.At).Named(node.Key)
}

// addFiles adds entries of the form [key=]path.
func (g Generator) addFiles(ctx context.Context, into values, entries *manifest.Node) error {
	for _, entry := range entries.Items() {
		key, path, named := strings.Cut(entry.String(), "=")
		if !named {
			key, path = filepath.Base(key), key
		}
		if key == "" || path == "" || strings.Contains(path, "=") {
			return manifest.Errorf(entry.At, "%q is neither PATH nor KEY=PATH", entry.String()).WithHint(`neither part may be empty or hold "="`)
		}
		content, err := g.content(ctx, path, entry.At)
		if err != nil {
			return err
		}
		text, err := content.Bytes(sops.Layout{})
		if err != nil {
			return err
		}
		into[key] = manifest.NewString(string(text), entry.At)
	}
	return nil
}

// envReader gives the variables of a decrypted file, which is named at a position.
type envReader func(content *sops.Content, at manifest.Position) (values, error)

func (g Generator) addEnvs(ctx context.Context, into values, entries *manifest.Node, read envReader) error {
	for _, entry := range entries.Items() {
		content, err := g.content(ctx, entry.String(), entry.At)
		if err != nil {
			return err
		}
		variables, err := read(content, entry.At)
		if err != nil {
			return err
		}
		maps.Copy(into, variables)
	}
	return nil
}

func (g Generator) content(ctx context.Context, path string, at manifest.Position) (*sops.Content, error) {
	source, err := g.Read(path, at)
	if err != nil {
		return nil, err
	}
	return g.Secrets.Named(ctx, source)
}

// values are the entries of a Secret's data or stringData.
type values map[string]*manifest.Node

func (v values) encoded() values {
	encoded := make(values, len(v))
	for key, value := range v {
		encoded[key] = manifest.NewString(base64.StdEncoding.EncodeToString([]byte(value.Text)), value.At)
	}
	return encoded
}

// into returns the object with the values as a field, unless there are none.
func (v values) into(object *manifest.Node, field string) *manifest.Node {
	if len(v) == 0 || object == nil {
		return object
	}
	var fields []*manifest.Node
	for _, key := range slices.Sorted(maps.Keys(v)) {
		fields = append(fields, v[key].Named(key))
	}
	return object.With(manifest.NewMap(object.At).WithChildren(fields), field)
}
