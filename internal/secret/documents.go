package secret

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// placingPaths are the fields without which a build cannot place an object.
var placingPaths = [][]string{
	{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"$patch"},
	{"metadata", "annotations", "kustomize.config.k8s.io/behavior"},
	{"metadata", "annotations", "kustomize.config.k8s.io/needs-hash"},
}

// identityPaths are the fields of an object that are no secret even where they are encrypted.
func identityPaths() [][]string { return append(slices.Clip(placingPaths), []string{"type"}) }

// Documents is manifest.Parse for a source that may be encrypted. Positions point into the
// ciphertext. In Mask mode, a document that cannot be identified is unchecked and left out.
func (r *Reader) Documents(ctx context.Context, source *manifest.Source) ([]*manifest.Node, []finding.Unchecked, error) {
	if r.Mode() == Keep {
		r.noteKept(source, true)
		documents, err := manifest.Parse(source)
		return documents, nil, err
	}
	file, err := r.parse(source)
	if err != nil {
		return nil, nil, err
	}
	if file == nil {
		documents, err := manifest.Parse(source)
		return documents, nil, err
	}
	var all reading
	written := sync.OnceValues(func() (map[int]*manifest.Node, error) { return documentsByLine(source) })
	for _, part := range file.parts {
		if part.Encrypted() && !decryptedInCluster(part) {
			if err := r.read(ctx, part, unnamedPlaceholder, &all); err == nil {
				continue
			} else if !r.tolerates(err) {
				return nil, nil, err
			}
		}
		byLine, err := written()
		if err != nil {
			return nil, nil, err
		}
		for _, document := range part.Content().Nodes() {
			all.documents = append(all.documents, cmp.Or(byLine[document.At.Line], document))
		}
	}
	return all.documents, all.unchecked, nil
}

// documentsByLine returns a source's documents as they are written, with their SOPS metadata.
func documentsByLine(source *manifest.Source) (map[int]*manifest.Node, error) {
	documents, err := manifest.Parse(source)
	byLine := make(map[int]*manifest.Node, len(documents))
	for _, document := range documents {
		byLine[document.At.Line] = document
	}
	return byLine, err
}

// NamedDocuments is Documents for a file that a generator names. See Named.
func (r *Reader) NamedDocuments(ctx context.Context, source *manifest.Source) ([]*manifest.Node, []finding.Unchecked, error) {
	file, err := r.parseNamed(source)
	if err != nil {
		return nil, nil, err
	}
	var all reading
	err = r.read(ctx, file, Placeholder, &all)
	return all.documents, all.unchecked, err
}

// decryptedInCluster reports whether a file holds a resource whose operator has the key.
func decryptedInCluster(file *sops.File) bool {
	return slices.ContainsFunc(file.Content().Nodes(), isOperatorResource)
}

func isOperatorResource(document *manifest.Node) bool {
	return strings.HasSuffix(document.Get("kind").String(), "SopsSecret")
}

// reading gathers the documents of a source.
type reading struct {
	documents []*manifest.Node
	unchecked []finding.Unchecked
}

func (r *Reader) read(ctx context.Context, file *sops.File, placeholder string, into *reading) error {
	content, err := r.content(ctx, file, placeholder)
	if err != nil {
		return err
	}
	documents := content.Nodes()
	switch {
	case r.twin:
		plain, err := r.decrypt(ctx, file)
		if err != nil {
			return err
		}
		for i, document := range plain.Nodes() {
			into.documents = append(into.documents, withIdentity(documents[i], document))
		}
	case r.mode == Mask:
		before := len(into.unchecked)
		for i, stored := range file.Content().Nodes() {
			into.addMasked(documents[i], stored)
		}
		if len(into.unchecked) == before { // else the file is known to need its key
			into.unchecked = append(into.unchecked, finding.Unchecked{
				At: file.Content().Position(), Reason: "the MAC of a SOPS file is checked only with its key; use --secrets decrypt",
			})
		}
	default:
		into.documents = append(into.documents, documents...)
	}
	return nil
}

func withIdentity(masked, plain *manifest.Node) *manifest.Node {
	for _, path := range identityPaths() {
		if value := plain.Get(path...); value != nil {
			masked = masked.With(value, path...)
		}
	}
	for i, item := range plain.Get("items").Items() {
		items := masked.Get("items")
		masked = masked.With(items.WithChild(i, withIdentity(items.Index(i), item)), "items")
	}
	return masked
}

func (r *reading) addMasked(masked, stored *manifest.Node) {
	for _, path := range placingPaths {
		if field := stored.Get(path...); isCiphertext(field) {
			r.unchecked = append(r.unchecked, Unidentified(field.At, strings.Join(path, ".")))
			return
		}
	}
	r.documents = append(r.documents, masked)
	if field := stored.Get("spec").Find(isCiphertext); field != nil {
		r.unchecked = append(r.unchecked, finding.Unchecked{
			Object: manifest.Object{Node: masked}.Ref(), At: field.At,
			Reason: "its spec has encrypted values, for which placeholders stand; use --secrets decrypt",
		})
	}
}

const unidentified = " is encrypted cannot be placed without its key; use --secrets decrypt"

// Unidentified stands for an object that Mask mode has to leave out, because a part of it is encrypted.
func Unidentified(at manifest.Position, part string) finding.Unchecked {
	return finding.Unchecked{At: at, Reason: "an object whose " + part + unidentified}
}

// IsUnidentified reports whether an item is a result of Unidentified.
func IsUnidentified(item finding.Unchecked) bool { return strings.HasSuffix(item.Reason, unidentified) }

func isCiphertext(node *manifest.Node) bool { return strings.HasPrefix(node.String(), sops.Marker) }
