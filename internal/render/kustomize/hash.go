package kustomize

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"landfall/internal/manifest"
)

// addHashes ends the name of each generated object with a hash of its contents.
func (a *assembly) addHashes() error {
	return a.update(func(r *resource) (*resource, error) {
		if !r.needsHash {
			return r, nil
		}
		hash, err := contentHash(r)
		if err != nil {
			return nil, err
		}
		r = r.remembered()
		name := r.node.Get("metadata", "name")
		if name == nil {
			return nil, checkIdentified(r.node)
		}
		return r.with(r.node.With(manifest.NewString(r.name+"-"+hash, name.At), "metadata", "name")), nil
	})
}

// contentHash is kustomize's for a ConfigMap or Secret. For any other kind kustomize
// hashes its parser's nodes, line numbers included; this hashes the data.
func contentHash(r *resource) (string, error) {
	node, err := throughJSON(r.node.Without("metadata"))
	if err != nil {
		return "", err
	}
	hashed := node.Value()
	if extra := map[string]string{"ConfigMap": "binaryData", "Secret": "stringData"}[r.kind]; extra != "" {
		valueOf := func(key string) any {
			if field := node.Get(key); field.Is(manifest.Map) {
				return field.Value()
			} else if field != nil {
				return field.Text
			}
			return ""
		}
		fields := map[string]any{"kind": r.kind, "name": "", "data": valueOf("data")}
		if r.kind == "Secret" {
			fields["type"] = valueOf("type")
		}
		if node.Get(extra).Is(manifest.Map) {
			fields[extra] = valueOf(extra)
		}
		hashed = fields
	}
	encoded, err := json.Marshal(hashed)
	sum := sha256.Sum256(encoded)
	// Without vowels, and the digits that look like them, a hash spells no word.
	return strings.Map(func(digit rune) rune {
		if i := strings.IndexRune("013ae", digit); i >= 0 {
			return rune("ghkmt"[i])
		}
		return digit
	}, hex.EncodeToString(sum[:5])), err
}
