package sops

import (
	"context"
	"errors"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

const resealOrRestore = "after a merge or an edit as text, `landfall secret reseal FILE` shows what the file holds, and seals it again; " +
	"if nobody meant to change it, restore it from version control"

// Opened is a decrypted file whose MAC has been checked, with what it takes to write it again.
type Opened struct {
	*Content
	file     *File
	metadata *metadata
	dataKey  []byte
}

// Open decrypts the file.
func (f *File) Open(ctx context.Context, keys *kms.Client) (*Opened, error) {
	m, dataKey, err := f.unlock(ctx, keys)
	if err != nil {
		return nil, err
	}
	content, err := f.decrypt(m, dataKey)
	if err != nil {
		return nil, err
	}
	return &Opened{Content: content, file: f, metadata: m, dataKey: dataKey}, nil
}

func (f *File) unlock(ctx context.Context, keys *kms.Client) (m *metadata, dataKey []byte, err error) {
	m, err = f.metadata()
	if err == nil {
		dataKey, err = m.recoverDataKey(ctx, keys)
	}
	return m, dataKey, err
}

func (f *File) decrypt(m *metadata, dataKey []byte) (*Content, error) {
	cipher, err := newValueCipher(dataKey)
	if err != nil {
		return nil, damaged(m.at, "the data key has the wrong size")
	}
	covered := m.Scope.covers()
	// Python's sops hashed a number as it was encrypted ("1.0"), and Go's as it prints it ("1").
	asPrinted, asEncrypted := newDigest(m.MACOnlyEncrypted), newDigest(m.MACOnlyEncrypted)
	var firstErr error
	content := f.content.mapLeaves(func(leaf item, at leafSite) item {
		text, encrypted := canonicalText(leaf.value), covered(leaf, at)
		if encrypted && text != "" && firstErr == nil {
			leaf, text, firstErr = cipher.openLeaf(leaf, at)
		}
		asPrinted.add(leaf, canonicalText(leaf.value), encrypted)
		asEncrypted.add(leaf, text, encrypted)
		return leaf
	})
	if firstErr != nil {
		return nil, firstErr
	}
	recorded, err := cipher.open(m.mac, m.lastModified.Format(time.RFC3339))
	if err != nil {
		return nil, manifest.Errorf(m.at, "the MAC %s, so mac or lastmodified was changed", err).WithHint(resealOrRestore)
	}
	if recorded != asPrinted.sum() && recorded != asEncrypted.sum() {
		return nil, manifest.Errorf(m.at, "the MAC does not match: a value was changed, added, removed or moved since the file was encrypted").
			WithHint(resealOrRestore)
	}
	return content, nil
}

// openLeaf returns the decrypted leaf and the very text that was encrypted.
func (c valueCipher) openLeaf(leaf item, at leafSite) (item, string, error) {
	ciphertext := leaf.text()
	text, err := c.open(ciphertext, at.additionalData())
	if err != nil && leaf.kind == commentItem {
		return leaf, "", nil // old releases left comments plain, and the MAC does not cover them
	}
	if err == nil {
		leaf.value, err = typedValue(text, declaredType(ciphertext))
	}
	if err != nil {
		hint := "ciphertext opens only under the key names and the data key that it was written with; " +
			"restore the value from version control, and make the change with `landfall secret edit`"
		if errors.Is(err, errNotCiphertext) {
			hint = resealOrRestore
		}
		// The line is left out of the position: it may hold a secret that was pasted in by hand.
		return leaf, "", manifest.Errorf(leaf.at.Source.At(0, 0), "the value of %s%s %s", at.name(), onLine(leaf.at), err).WithHint("%s", hint)
	}
	leaf.inline = false // sops prints a decrypted comment above its value, and name hashes see that
	leaf.secret = true
	if text != canonicalText(leaf.value) {
		leaf.written = text
	}
	return leaf, text, nil
}
