package sops

import (
	"context"

	"landfall/internal/secret/kms"
)

// Unverified is a decrypted file whose MAC may not match. It can only be shown, and sealed again.
type Unverified struct {
	opened *Opened
	// Intact says that the MAC does match, and that all is encrypted that should be.
	Intact bool
}

// OpenUnverified decrypts a file that was merged or edited as text. It takes a plain value where
// ciphertext belongs, but no ciphertext that does not decrypt.
func (f *File) OpenUnverified(ctx context.Context, keys *kms.Client) (*Unverified, error) {
	m, dataKey, err := f.unlock(ctx, keys)
	if err != nil {
		return nil, err
	}
	cipher, err := newValueCipher(dataKey)
	if err != nil {
		return nil, damaged(m.at, "the data key has the wrong size")
	}
	var firstErr error
	content := f.content.mapLeaves(func(leaf item, at leafSite) item {
		if declaredType(leaf.text()) != "" && firstErr == nil {
			leaf, _, firstErr = cipher.openLeaf(leaf, at)
		}
		return leaf
	})
	if firstErr != nil {
		return nil, firstErr
	}
	_, mismatch := f.decrypt(m, dataKey)
	return &Unverified{opened: &Opened{Content: content, file: f, metadata: m, dataKey: dataKey}, Intact: mismatch == nil}, nil
}

// Content returns the decrypted data, which nothing vouches for.
func (u *Unverified) Content() *Content { return u.opened.Content }

// Entry is one value of a file.
type Entry struct {
	Name, Text string
	// Secret says that the value will be encrypted, and Pasted that it is not yet.
	Secret, Pasted bool
}

// Entries lists the values that Seal would vouch for.
func (u *Unverified) Entries() []Entry {
	var entries []Entry
	covered := u.opened.metadata.Scope.covers()
	u.opened.eachLeaf(func(leaf item, at leafSite) {
		if secret := covered(leaf, at) && leaf.text() != ""; leaf.kind == scalarItem {
			entries = append(entries, Entry{Name: at.name(), Text: leaf.text(), Secret: secret || leaf.secret, Pasted: secret && !leaf.secret})
		}
	})
	return entries
}

// Seal returns the file with a MAC for what it holds now. Its ciphertext and its readers stay.
func (u *Unverified) Seal(layout Layout, allowPlain ...string) ([]byte, error) {
	if err := u.opened.checkTyped(); err != nil {
		return nil, err
	}
	return u.opened.Replace(u.opened.Content, layout, allowPlain...)
}
