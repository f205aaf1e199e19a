package sops

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"io"
)

// digest is the hash of a file's values, in order, that its MAC seals.
type digest struct {
	hash          hash.Hash
	onlyEncrypted bool
}

func newDigest(onlyEncrypted bool) digest {
	d := digest{hash: sha512.New(), onlyEncrypted: onlyEncrypted}
	if onlyEncrypted {
		// The format starts such a hash differently, so that the setting cannot be flipped unnoticed.
		seed := sha256.Sum256([]byte("sops"))
		d.hash.Write(seed[:])
	}
	return d
}

func (d digest) add(leaf item, text string, encrypted bool) {
	if leaf.kind != commentItem && (encrypted || !d.onlyEncrypted) {
		_, _ = io.WriteString(d.hash, text) // a hash takes every write
	}
}

func (d digest) sum() string { return fmt.Sprintf("%X", d.hash.Sum(nil)) }
