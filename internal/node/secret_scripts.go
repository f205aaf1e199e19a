package node

import (
	"bytes"
	"cmp"
	"path"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
)

// plainScripts returns the values of a Secret that are scripts, and are written in the clear
// in their file or made by a chart. What was decrypted stays unknown, since a finding would tell of it.
func plainScripts(object manifest.Object) map[string]kernel.Content {
	scripts := map[string]kernel.Content{}
	for key, content := range valuesOf(object, true) {
		if content.Unknown || !bytes.HasPrefix(content.Data, []byte("#!")) && path.Ext(key) != ".sh" {
			continue
		}
		field := cmp.Or(object.Get("stringData", key), object.Get("data", key))
		if field == nil || field.At.Source == nil {
			continue
		}
		source := field.At.Source
		if written := source.Text; source.Chart != nil || startsIn(written, content.Data) || startsIn(written, []byte(field.String())) {
			scripts[key] = kernel.Content{Data: content.Data, Source: field, Confidential: true}
		}
	}
	return scripts
}

// startsIn reports whether a text holds the first line of a value, and is not a SOPS file.
func startsIn(text, value []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(value), []byte("\n"))
	return len(first) > 0 && bytes.Contains(text, first) && !bytes.Contains(text, []byte("ENC["))
}
