// Package secret turns encrypted inputs into plaintext, or into placeholders, in memory.
//
// One Reader serves a run. Files' bytes go in, and bytes or documents come out, according to its
// Mode. Whatever it decrypts it also tells its Redactor, which stands in front of all messages.
package secret

import (
	"context"
	"crypto/sha256"
	"errors"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/sops"
)

// Mode says what becomes of encrypted inputs.
type Mode string

const (
	// Decrypt decrypts every encrypted input, or fails.
	Decrypt Mode = "decrypt"
	// Keep decrypts what a KSOPS or SopsSecretGenerator document names, and leaves the rest alone.
	Keep Mode = "keep"
	// Mask keeps the structure and puts placeholders for the values. It uses no key.
	Mask Mode = "mask"
)

// Placeholder stands for an encrypted string in Mask mode. It is valid base64, and a valid name.
// As a key of a Secret or ConfigMap it says that the keys are not known.
const Placeholder = "maskedsecret"

// unnamedPlaceholder takes its place for a file that no generator names, which kustomize with KSOPS
// would leave encrypted. Ciphertext looks for it.
const unnamedPlaceholder = Placeholder + "sops"

// IsMasked reports whether a text holds a placeholder, as it is or in base64.
func IsMasked(text string) bool {
	const inBase64 = "bWFza2Vkc2VjcmV0"
	return strings.Contains(text, Placeholder) || strings.Contains(text, inBase64)
}

// Options configure a Reader.
type Options struct {
	Mode Mode
	Keys kms.Options
	// Mappings may be nil.
	Mappings *Mappings
	// Redactor learns every plaintext. If it is nil, the Reader makes its own.
	Redactor *Redactor
}

// Reader reads encrypted inputs. It is safe for concurrent use, and decrypts each file once.
// A nil Reader is in Keep mode and has no keys.
type Reader struct {
	mode Mode
	// twin marks the result of Masked, which takes the identities of objects from their plaintext.
	twin bool
	*shared
}

// shared is what a Reader has in common with its masked twin.
type shared struct {
	keys       *kms.Client
	mappings   *Mappings
	redactor   *Redactor
	used       atomic.Bool
	prefetched sync.Map
	kept       sync.Map // of KeptFile
	files      memo[fileID, *encryptedFile]
	contents   memo[*sops.File, *sops.Content]
	rawTexts   memo[string, []byte]
}

type fileID struct {
	name string
	sum  [sha256.Size]byte
}

// encryptedFile is a SOPS file, whole and in the parts that were encrypted apart.
type encryptedFile struct {
	whole *sops.File
	parts []*sops.File
}

// New returns a Reader.
func New(options Options) *Reader {
	if options.Redactor == nil {
		options.Redactor = NewRedactor()
	}
	return &Reader{mode: options.Mode, shared: &shared{keys: kms.New(options.Keys), mappings: options.Mappings, redactor: options.Redactor}}
}

// Mode returns the Reader's mode.
func (r *Reader) Mode() Mode {
	if r == nil {
		return Keep
	}
	return r.mode
}

// Masked returns a Reader for a second render of the same input: a field that differs between the
// two is secret. Unlike Mask mode it leaves out no object whose kind or name is encrypted.
func (r *Reader) Masked() *Reader {
	if r == nil || r.mode == Mask {
		return r
	}
	return &Reader{mode: r.mode, twin: true, shared: r.shared}
}

// Used reports whether anything has been decrypted.
func (r *Reader) Used() bool { return r != nil && r.used.Load() }

// tolerates reports whether an error is for ciphertext that no key could decrypt, in a mode that
// lets it through: Ciphertext then reports it with the object that it ends up in.
func (r *Reader) tolerates(err error) bool {
	return r.mode == Mask && errors.Is(err, sops.ErrNoMetadata)
}

func (r *Reader) masks() bool { return r.mode == Mask || r.twin }

// Plain returns a file's bytes, decrypted or masked if it is a SOPS file.
func (r *Reader) Plain(ctx context.Context, name string, data []byte) ([]byte, error) {
	if r.Mode() == Keep {
		r.noteKept(manifest.NewSource(name, data), false)
		return data, nil
	}
	file, err := r.parse(manifest.NewSource(name, data))
	if err != nil {
		return nil, err
	}
	if file == nil {
		return data, nil
	}
	content, err := r.content(ctx, file.whole, unnamedPlaceholder)
	if r.tolerates(err) {
		return data, nil
	}
	if err != nil {
		return nil, err
	}
	return content.Bytes(sops.Layout{})
}

// Named returns the content of a file that a generator names. It is decrypted in Keep mode too, and
// must be a SOPS file.
func (r *Reader) Named(ctx context.Context, source *manifest.Source) (*sops.Content, error) {
	file, err := r.parseNamed(source)
	if err != nil {
		return nil, err
	}
	return r.content(ctx, file, Placeholder)
}

func (r *Reader) parseNamed(source *manifest.Source) (*sops.File, error) {
	if r == nil {
		return nil, manifest.Errorf(source.At(0, 0), "this command decrypts nothing")
	}
	file, err := r.parse(source)
	if err != nil {
		return nil, err
	}
	if file == nil {
		return nil, manifest.Errorf(source.At(0, 0), "a generator names this file, but it is not encrypted with SOPS").
			WithHint("encrypt it with `landfall secret encrypt`")
	}
	return file.whole, nil
}

// Prefetch starts to decrypt sources that will be asked for one by one, so that the waits for key
// services overlap. It does so once for each group. Any error is left for the later call.
func (r *Reader) Prefetch(ctx context.Context, group string, sources iter.Seq[*manifest.Source]) {
	if r.Mode() != Decrypt {
		return
	}
	if _, done := r.prefetched.LoadOrStore(group, true); done {
		return
	}
	for source := range sources {
		if sops.MayBeEncrypted(source.Text) {
			go r.prefetch(ctx, source)
		}
	}
}

func (r *Reader) prefetch(ctx context.Context, source *manifest.Source) {
	if file, _ := r.parse(source); file != nil {
		for _, part := range file.parts {
			if part.Encrypted() && !decryptedInCluster(part) {
				_, _ = r.decrypt(ctx, part)
			}
		}
	}
}

// parse returns nil for a source that is not a SOPS file.
func (r *Reader) parse(source *manifest.Source) (*encryptedFile, error) {
	if !sops.MayBeEncrypted(source.Text) {
		return nil, nil
	}
	return r.files.get(fileID{source.Name, sha256.Sum256(source.Text)}, func() (*encryptedFile, error) {
		whole, err := sops.Parse(source)
		if whole == nil {
			return nil, err
		}
		parts := whole.Split()
		if len(parts) == 1 {
			whole = parts[0]
		}
		return &encryptedFile{whole: whole, parts: parts}, nil
	})
}

func (r *Reader) content(ctx context.Context, file *sops.File, placeholder string) (*sops.Content, error) {
	if r.masks() {
		return file.Mask(placeholder)
	}
	return r.decrypt(ctx, file)
}

func (r *Reader) decrypt(ctx context.Context, file *sops.File) (*sops.Content, error) {
	return r.contents.get(file, func() (*sops.Content, error) {
		opened, err := file.Open(ctx, r.keys)
		if err != nil {
			return nil, err
		}
		r.used.Store(true)
		r.redactor.AddContent(opened.Content)
		return opened.Content, nil
	})
}
