package builtin

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// undecodableSecrets reports each value for which the API server cannot decode its Secret. It quotes none.
func undecodableSecrets(objects []manifest.Object) []finding.Finding {
	var found []finding.Finding
	for _, object := range objects {
		if object.Kind() != "Secret" || object.APIVersion() != "v1" {
			continue
		}
		for _, holder := range []string{"data", "stringData"} {
			for _, field := range object.Get(holder).Fields() {
				if problem, fix := secretValueProblem(holder, field); problem != "" {
					found = append(found, finding.Finding{
						Rule: finding.Refused, Severity: finding.Error, Object: object.Ref(), At: field.At, Label: problem, Fix: fix,
						Message: fmt.Sprintf("the API server will refuse the Secret: %s.%s is %s", holder, field.Key, problem),
					})
				}
			}
		}
	}
	return found
}

func secretValueProblem(holder string, value *manifest.Node) (problem, fix string) {
	isText := value.Is(manifest.String) || value.Is(manifest.Timestamp)
	switch {
	case value.IsNull() || isFilledInLater(value):
		return "", ""
	case !value.IsScalar():
		return "not a string", "write it as text, in quotes or in a | block"
	case !isText:
		return "not a string", "put it in quotes"
	case holder == "data" && !isBase64(value.Text):
		return "not base64", "encode it with base64, or move it to stringData"
	}
	return "", ""
}

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

// isFilledInLater is true of ciphertext, of what stands for it, and of other tools' placeholders.
func isFilledInLater(value *manifest.Node) bool {
	if !value.IsScalar() { // an unquoted {{ name }} is a map in a map
		return value.Is(manifest.Map) && slices.ContainsFunc(value.Children, func(field *manifest.Node) bool { return strings.HasPrefix(field.Key, "{") })
	}
	marks := []string{sops.Marker, "$", "{{", "<", "ref+", "vault:", "%%", "__", "#{", "((", "REPLACE"}
	return secret.IsMasked(value.Text) || slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(value.Text, mark) })
}
