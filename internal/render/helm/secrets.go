package helm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret"
)

func (r Release) holdsPlaceholders() bool {
	return slices.ContainsFunc(r.Values, holdsPlaceholder) || slices.ContainsFunc(r.Set, func(s Setting) bool { return secret.IsMasked(s.Text) })
}

func holdsPlaceholder(node *manifest.Node) bool {
	return secret.IsMasked(node.Text) || slices.ContainsFunc(node.Children, holdsPlaceholder)
}

// dependsOnSecrets reports whether a failure's message may hold a decrypted value. A template can
// cut, hash or reorder one, so no search would find it. Instead the release is rendered again with
// other values in their place: a message that comes again cannot hold any.
func (c *Chart) dependsOnSecrets(ctx context.Context, release Release, failure *manifest.Error) bool {
	if _, atLimit := errors.AsType[limitError](failure); atLimit || len(release.Decrypted) == 0 {
		return false
	}
	other := release.withoutSecrets()
	// A schema that refuses the stand-ins would hide what the templates say.
	other.SkipSchema = other.SkipSchema || !errors.Is(failure, errSchemaRefuses)
	_, err := c.render(ctx, other)
	again, ok := errors.AsType[*manifest.Error](err)
	return !ok || again.Message != failure.Message
}

func withheld(failure *manifest.Error) *manifest.Error {
	bare := manifest.Errorf(failure.At, "the chart fails here, with a message that is left out because it may show a decrypted value")
	bare.Notes = failure.Notes
	if errors.Is(failure, ErrValuesRefused) {
		bare.Err = ErrValuesRefused
	}
	return bare.WithHint("check the encrypted values that this line reads, with `landfall secret decrypt`")
}

// withoutSecrets returns the release with a stand-in for each decrypted string and number.
func (r Release) withoutSecrets() Release {
	r.Values, r.Set = slices.Clone(r.Values), slices.Clone(r.Set)
	for i, layer := range r.Values {
		r.Values[i] = layer.Rewrite(r.standIn)
	}
	for i, setting := range r.Set {
		if r.isDecrypted(setting.At) {
			key, _, _ := strings.Cut(setting.Text, "=")
			r.Set[i].Text = key + "=" + secret.Placeholder
		}
	}
	return r
}

func (r Release) standIn(node *manifest.Node) *manifest.Node {
	switch {
	case !node.IsScalar() || node.Text == "" || node.IsNull() || node.Is(manifest.Bool) || !r.isDecrypted(node.At):
		return node
	case node.Is(manifest.Int) || node.Is(manifest.Float):
		return &manifest.Node{Kind: manifest.Int, Key: node.Key, Text: "1", At: node.At}
	default:
		return manifest.NewString(secret.Placeholder, node.At).Named(node.Key)
	}
}

func (r Release) isDecrypted(at manifest.Position) bool {
	return slices.ContainsFunc(r.Decrypted, func(place manifest.Position) bool {
		return place.File() == at.File() && (place.Line == 0 || place.Line == at.Line)
	})
}
