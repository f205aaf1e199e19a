package ksops

import (
	"context"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

func isSopsSecretGenerator(document *manifest.Node) bool {
	object := manifest.Object{Node: document}
	return object.Group() == "goabout.com" && (object.Kind() == "SopsSecretGenerator" || object.Kind() == "SopsSecret")
}

// sopsSecret runs a SopsSecretGenerator. Unlike KSOPS it hashes the name by default, puts everything
// in data, and lets files win over envs.
func (g Generator) sopsSecret(ctx context.Context, document *manifest.Node) (*manifest.Node, error) {
	if err := checkLists(document, "files", "envs"); err != nil {
		return nil, err
	}
	data := values{}
	if err := g.addEnvs(ctx, data, document.Get("envs"), readFlatMap); err != nil {
		return nil, err
	}
	if err := g.addFiles(ctx, data, document.Get("files")); err != nil {
		return nil, err
	}
	generated, err := newSecret(document.
		Without("metadata", "annotations", "config.kubernetes.io/function").
		Without("metadata", "annotations", "config.kubernetes.io/local-config"))
	if err != nil {
		return nil, err
	}
	if !document.Get("disableNameSuffixHash").True() {
		generated = generated.With(manifest.NewString("true", document.At), "metadata", "annotations", "kustomize.config.k8s.io/needs-hash")
	}
	if behavior := document.Get("behavior"); behavior.String() != "" {
		generated = generated.With(behavior, "metadata", "annotations", "kustomize.config.k8s.io/behavior")
	}
	return data.encoded().into(generated, "data"), nil
}

// readFlatMap reads variables from dotenv, with no quoting or expansion, or from a YAML or JSON map.
func readFlatMap(content *sops.Content, at manifest.Position) (values, error) {
	format := content.Format()
	if format == sops.Binary || format == sops.INI {
		return nil, manifest.Errorf(at, "an envs file must be dotenv, YAML or JSON, and this one was encrypted as %s", format).
			WithHint("end its name in .env, and encrypt it again")
	}
	variables := values{}
	for _, document := range content.Nodes() {
		for _, field := range document.Fields() {
			key, text := field.Key, field.String()
			if !field.IsScalar() {
				return nil, manifest.Errorf(field.At, "the variable %s is %s, not a string", key, field.Kind).WithHint("list the file under files")
			}
			if format == sops.Dotenv { // the plugin reads the file's lines as sops prints them
				key, text = strings.TrimLeft(key, " \t"), strings.TrimSuffix(strings.ReplaceAll(text, "\n", `\n`), "\r")
			}
			variables[key] = manifest.NewString(text, field.At)
		}
	}
	return variables, nil
}
