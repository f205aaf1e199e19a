package sops

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

// Seal encrypts a plaintext under a new data key, and returns the file's bytes.
func Seal(ctx context.Context, keys *kms.Client, content *Content, policy Policy, layout Layout) ([]byte, error) {
	policy = policy.For(content.format)
	if err := content.checkSealable(policy.Scope, nil); err != nil {
		return nil, err
	}
	return sealAnew(ctx, keys, content, policy, layout)
}

func sealAnew(ctx context.Context, keys *kms.Client, content *Content, policy Policy, layout Layout) ([]byte, error) {
	dataKey := make([]byte, dataKeySize)
	_, _ = rand.Read(dataKey) // documented never to fail
	m := &metadata{Policy: policy, at: content.position()}
	if err := m.distribute(ctx, keys, dataKey, nil); err != nil {
		return nil, err
	}
	return m.write(content, dataKey, nil, layout)
}

// Replace returns the file with other content, for the same readers. A value that is unchanged
// keeps its ciphertext.
func (o *Opened) Replace(content *Content, layout Layout) ([]byte, error) {
	if err := content.checkSealable(o.metadata.Scope, o.Exposed(o.metadata.Scope)); err != nil {
		return nil, err
	}
	m := *o.metadata
	return o.withLineEnds(m.write(content, o.dataKey, o.ciphertexts(), layout))
}

// Rekey returns the file under another policy. With rotate it gets a new data key; without, anyone
// who could read an earlier revision can read this one too.
func (o *Opened) Rekey(ctx context.Context, keys *kms.Client, policy Policy, rotate bool, layout Layout) ([]byte, error) {
	policy = policy.For(o.format)
	if err := o.checkSealable(policy.Scope, o.Exposed(o.metadata.Scope)); err != nil {
		return nil, err
	}
	if rotate {
		return o.withLineEnds(sealAnew(ctx, keys, o.Content, policy, layout))
	}
	m := &metadata{Policy: policy, at: o.position()}
	if err := m.distribute(ctx, keys, o.dataKey, o.metadata); err != nil {
		return nil, err
	}
	return o.withLineEnds(m.write(o.Content, o.dataKey, o.ciphertexts(), layout))
}

func (o *Opened) withLineEnds(data []byte, err error) ([]byte, error) {
	if o.file.crlf {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return data, err
}

// sealedValue is everything that decides a ciphertext, but for its nonce.
type sealedValue struct{ additionalData, typeName, text string }

// ciphertexts returns the stored ciphertexts of each value, in the order of the file.
func (o *Opened) ciphertexts() map[sealedValue][]string {
	var stored []string
	o.file.content.eachLeaf(func(leaf item, _ place) { stored = append(stored, leaf.text()) })
	known := map[sealedValue][]string{}
	o.eachLeaf(func(leaf item, at place) {
		value := sealedValue{at.additionalData(), typeName(leaf), canonicalText(leaf.value)}
		// Where Python's sops wrote a number or a type otherwise, Go's could not verify the mix.
		if leaf.secret && declaredType(stored[0]) == value.typeName && leaf.written == "" {
			known[value] = append(known[value], stored[0])
		}
		stored = stored[1:]
	})
	return known
}

func (m *metadata) write(content *Content, dataKey []byte, known map[sealedValue][]string, layout Layout) ([]byte, error) {
	cipher, err := newValueCipher(dataKey)
	if err != nil {
		return nil, err
	}
	sealed, sum := m.encrypt(content, cipher, known)
	m.lastModified = time.Now().UTC()
	m.mac = cipher.seal(sum, "str", m.lastModified.Format(time.RFC3339))
	section := m.section(content.format)
	for i, document := range sealed.documents {
		document.storeComments()
		sealed.documents[i] = withMetadata(document, section, content.format)
	}
	data, err := emit(content.format, sealed.documents, layout)
	if err != nil {
		return nil, err
	}
	return data, verify(content, data, dataKey)
}

// encrypt returns the content with ciphertext for what the scope covers, and the hash for the MAC.
// It uses up the known ciphertexts.
func (m *metadata) encrypt(content *Content, cipher valueCipher, known map[sealedValue][]string) (*Content, string) {
	covered, hash := m.Scope.covers(), newDigest(m.MACOnlyEncrypted)
	sealed := content.mapLeaves(func(leaf item, at place) item {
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
func verify(content *Content, data, dataKey []byte) error {
	at := content.position()
	file, err := parseAs(manifest.NewSource(at.File(), data), data, content.format)
	var m *metadata
	if err == nil {
		m, err = file.metadata()
	}
	if err == nil {
		_, err = file.decrypt(m, dataKey)
	}
	if err != nil {
		return manifest.Errorf(at, "the encrypted file would not read back as it was written, so nothing was changed").
			WithHint("look for a comment or key that the format cannot keep in place, or encrypt the file with --format binary")
	}
	return nil
}

// position names the content's file as a whole.
func (c *Content) position() manifest.Position { return c.documents[0].at.Source.At(0, 0) }
