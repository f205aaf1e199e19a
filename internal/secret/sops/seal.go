package sops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

// Seal encrypts a plaintext under a new data key, and returns the file's bytes. Here and below,
// allowPlain names keys that the user has declared to be no secret.
func Seal(ctx context.Context, keys *kms.Client, content *Content, policy Policy, layout Layout, allowPlain ...string) ([]byte, error) {
	policy = policy.For(content.format)
	if err := cmp.Or(content.Refusals(policy, allowPlain...)...); err != nil {
		return nil, err
	}
	return writing{content: content, dataKey: newDataKey(), layout: layout}.forReaders(ctx, keys, policy, nil)
}

func newDataKey() []byte {
	dataKey := make([]byte, dataKeySize)
	_, _ = rand.Read(dataKey) // documented never to fail
	return dataKey
}

// Replace returns the file with other content, for the same readers. A value that is unchanged
// keeps its ciphertext.
func (o *Opened) Replace(content *Content, layout Layout, allowPlain ...string) ([]byte, error) {
	if err := o.guard(content, o.metadata.Scope, allowPlain).check(); err != nil {
		return nil, err
	}
	return writing{content: content, dataKey: o.dataKey, known: o.ciphertexts(), layout: layout, crlf: o.file.crlf}.under(*o.metadata)
}

// SealBeside returns a binary file of a text, for the readers of this one. It calls no key service.
func (o *Opened) SealBeside(text []byte) ([]byte, error) {
	m := *o.metadata
	m.Policy = m.For(Binary)
	return writing{content: BinaryContent(m.at.Source, text), dataKey: o.dataKey}.under(m)
}

// Rekey returns the file under another policy. With rotate it gets a new data key; without, anyone
// who could read an earlier revision can read this one too.
func (o *Opened) Rekey(ctx context.Context, keys *kms.Client, policy Policy, rotate bool, layout Layout, allowPlain ...string) ([]byte, error) {
	policy = policy.For(o.format)
	if err := cmp.Or(o.Refusals(policy, allowPlain...)...); err != nil {
		return nil, err
	}
	w := writing{content: o.Content, layout: layout, crlf: o.file.crlf}
	if rotate {
		w.dataKey = newDataKey()
		return w.forReaders(ctx, keys, policy, nil)
	}
	w.dataKey, w.known = o.dataKey, o.ciphertexts()
	return w.forReaders(ctx, keys, policy, o.metadata)
}

// writing is content on its way into a file.
type writing struct {
	content *Content
	dataKey []byte
	known   map[sealedValue][]string // ciphertexts to keep
	layout  Layout
	crlf    bool
}

func (w writing) forReaders(ctx context.Context, keys *kms.Client, policy Policy, earlier *metadata) ([]byte, error) {
	m := metadata{Policy: policy, at: w.content.Position()}
	if err := m.distribute(ctx, keys, w.dataKey, earlier); err != nil {
		return nil, err
	}
	return w.under(m)
}

// sealedValue is everything that decides a ciphertext, but for its nonce.
type sealedValue struct{ additionalData, typeName, text string }

// ciphertexts returns the stored ciphertexts of each value, in the order of the file.
func (o *Opened) ciphertexts() map[sealedValue][]string {
	var stored []string
	o.file.content.eachLeaf(func(leaf item, _ leafSite) { stored = append(stored, leaf.text()) })
	known := map[sealedValue][]string{}
	o.eachLeaf(func(leaf item, at leafSite) {
		value := sealedValue{at.additionalData(), typeName(leaf), canonicalText(leaf.value)}
		// Where Python's sops wrote a number or a type otherwise, Go's could not verify the mix.
		if leaf.secret && declaredType(stored[0]) == value.typeName && leaf.written == "" {
			known[value] = append(known[value], stored[0])
		}
		stored = stored[1:]
	})
	return known
}

func (w writing) under(m metadata) ([]byte, error) {
	cipher, err := newValueCipher(w.dataKey)
	if err != nil {
		return nil, err
	}
	sealed, sum := m.encrypt(w.content, cipher, w.known)
	m.lastModified = time.Now().UTC()
	m.mac = cipher.seal(sum, "str", m.lastModified.Format(time.RFC3339))
	section := m.section(w.content.format)
	for i, document := range sealed.documents {
		document.storeComments()
		sealed.documents[i] = withMetadata(document, section, w.content.format)
	}
	data, err := emit(w.content.format, sealed.documents, w.layout)
	if err != nil {
		return nil, err
	}
	if w.crlf {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	if err := w.verify(data); err != nil {
		return nil, err
	}
	return data, nil
}

// encrypt returns the content with ciphertext for what the scope covers, and the hash for the MAC.
// It uses up the known ciphertexts.
func (m *metadata) encrypt(content *Content, cipher valueCipher, known map[sealedValue][]string) (*Content, string) {
	covered, hash := m.Scope.covers(), newDigest(m.MACOnlyEncrypted)
	sealed := content.mapLeaves(func(leaf item, at leafSite) item {
		leaf = asWritten(leaf)
		leaf.secret = covered(leaf, at)
		value := sealedValue{at.additionalData(), typeName(leaf), canonicalText(leaf.value)}
		hash.add(leaf, value.text, leaf.secret)
		if !leaf.secret || value.text == "" {
			return leaf
		}
		leaf.written = ""
		if earlier := known[value]; len(earlier) > 0 {
			leaf.value, known[value] = earlier[0], earlier[1:]
		} else {
			leaf.value = cipher.seal(value.text, value.typeName, value.additionalData)
		}
		return leaf
	})
	return sealed, hash.sum()
}

// asWritten keeps as a string a date such as 2024-01-01, which would come back with a time of day.
func asWritten(leaf item) item {
	if _, isTime := leaf.value.(time.Time); isTime && leaf.text() != canonicalText(leaf.value) {
		leaf.value = leaf.text()
	}
	return leaf
}

// storeComments undoes restoreComments. It drops a list's bare "#", which sops would decrypt to
// an extra element.
func (it *item) storeComments() {
	for _, child := range it.children {
		child.storeComments()
	}
	if it.kind != listItem {
		return
	}
	isSecretComment := func(child *item) bool { return child.kind == commentItem && child.secret }
	it.children = slices.DeleteFunc(it.children, func(child *item) bool { return isSecretComment(child) && child.text() == "" })
	for _, child := range it.children {
		if isSecretComment(child) {
			child.kind = scalarItem
		}
	}
}

// verify reads back what is about to replace the only copy of some data.
func (w writing) verify(data []byte) error {
	text, _ := cleanText(data)
	file, err := parseAs(w.content.Position().Source, text, w.content.format)
	var m *metadata
	var again *Content
	if err == nil {
		m, err = file.metadata()
	}
	if err == nil {
		again, err = file.decrypt(m, w.dataKey)
	}
	return w.content.requireSame(again, err)
}

// Position names the content's file as a whole.
func (c *Content) Position() manifest.Position { return c.documents[0].at.Source.At(0, 0) }
