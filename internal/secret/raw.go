package secret

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/sops"
	"landfall/internal/settings"
)

// The services' limits on a plaintext, and gcloud's on a ciphertext, in bytes.
const (
	maxGCPPlaintext = 64 << 10
	maxAWSPlaintext = 4 << 10
	maxCiphertext   = 128 << 10
)

// RawFile is a file that a cloud's KMS encrypted directly, and the plaintext path that it stands behind.
//
// Messages give its ciphertext's path and its key as they were written, never with the values of
// their variables.
type RawFile struct {
	settings.KMSFile
	// Dir is the absolute path at which relative paths start.
	Dir string

	variable func(name string) string
	settings *settings.File // nil if the user gave the mapping
}

func (f RawFile) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(f.Dir, filepath.FromSlash(path))
}

// PlaintextPath returns the absolute path that the ciphertext stands behind.
func (f RawFile) PlaintextPath() string { return f.abs(f.Plaintext) }

// CiphertextPath returns the absolute path of the ciphertext.
func (f RawFile) CiphertextPath() (string, error) {
	path, err := f.expand(f.Ciphertext)
	if err != nil {
		return "", err
	}
	path = f.abs(path)
	allowed := f.settings == nil || f.settings.Holds(path) && f.settings.Holds(filepath.Dir(path)) && f.settings.Holds(f.PlaintextPath())
	if !allowed {
		return "", manifest.Errorf(f.At, "%s or %s is outside the repository", f.Ciphertext, f.Plaintext).
			WithHint("give the mapping on the command line, with --kms-file")
	}
	return path, nil
}

// MayStore reports whether an absolute path is the ciphertext's for some values of the variables.
func (f RawFile) MayStore(path string) bool {
	pattern := filepath.Clean(os.Expand(f.Ciphertext, func(string) string { return "*" }))
	if relative, err := filepath.Rel(f.Dir, path); err == nil && !filepath.IsAbs(pattern) {
		path = relative
	}
	matches, _ := filepath.Match(pattern, path)
	return matches || pattern == path
}

func (f RawFile) expand(template string) (string, error) {
	var err error
	text := os.Expand(template, func(name string) string {
		value := f.variable(name)
		if value == "" && err == nil {
			err = manifest.Errorf(f.At, "$%s has no value in %s", name, template).WithHint("give it with --kms-var %s=VALUE", name)
		}
		return value
	})
	return text, err
}

func (f RawFile) key() (kms.Key, error) {
	id, err := f.expand(f.Key)
	if strings.HasPrefix(id, "arn:") {
		key := kms.AWSKey(id)
		key.Context = f.Context
		return key, err
	}
	return kms.Key{Kind: kms.GCP, ID: id, AdditionalData: f.AdditionalData}, err
}

// Policy returns that of a SOPS file for the same key.
func (f RawFile) Policy() (sops.Policy, error) {
	key, err := f.key()
	key.AdditionalData = "" // which such a file cannot record
	return sops.Policy{Groups: [][]kms.Key{{key}}, Threshold: 1}, err
}

// Decrypt reads and decrypts the ciphertext.
func (f RawFile) Decrypt(ctx context.Context, keys *kms.Client) ([]byte, error) {
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	stored, err := f.Read()
	if err != nil {
		return nil, err
	}
	ciphertext, _ := unwrap(stored)
	plaintext, err := keys.Decrypt(ctx, key, ciphertext)
	if err != nil {
		return nil, f.refusal(ctx, "decrypt", key, err).
			WithHint("check that this key made the file, that the file is whole, and that you may decrypt with the key")
	}
	return plaintext, nil
}

// Encrypt returns the bytes to store. They are base64 text if those that they replace were.
func (f RawFile) Encrypt(ctx context.Context, keys *kms.Client, plaintext, replaced []byte) ([]byte, error) {
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	limit := maxGCPPlaintext
	if key.Kind == kms.AWS {
		limit = maxAWSPlaintext
	}
	if len(plaintext) == 0 || len(plaintext) > limit {
		return nil, manifest.Errorf(f.At, "%s encrypts 1 to %d bytes, and %s has %d", key.Kind.Title(), limit, f.Plaintext, len(plaintext)).
			WithHint("a SOPS file has no such limit")
	}
	ciphertext, err := keys.Encrypt(ctx, key, plaintext)
	if err != nil {
		return nil, f.refusal(ctx, "encrypt", key, err).WithHint("check the key's name, and that you may encrypt with it")
	}
	_, wrap := unwrap(replaced)
	return wrap(ciphertext), nil
}

func (f RawFile) refusal(ctx context.Context, verb string, key kms.Key, answer error) *manifest.Error {
	text := strings.ReplaceAll(key.Kind.Title()+" "+key.ID+": "+answer.Error(), key.ID, f.Key)
	fault := manifest.Errorf(f.At, "cannot %s %s", verb, f.Ciphertext).WithNote(manifest.Position{}, "%s", text)
	fault.Err = ctx.Err()
	return fault
}

// Read returns the ciphertext as it is stored. If there is none, the error is fs.ErrNotExist.
func (f RawFile) Read() ([]byte, error) {
	path, err := f.CiphertextPath()
	if err != nil {
		return nil, err
	}
	source, err := manifest.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		fault := manifest.Errorf(f.At, "%s does not exist", f.Ciphertext)
		fault.Err = fs.ErrNotExist
		return nil, fault.WithHint("check its variables, or create it with `landfall secret encrypt %s`", f.Plaintext)
	case err != nil:
		return nil, manifest.Errorf(f.At, "%s is not a file that can be read", f.Ciphertext).WithHint("check its type and permissions")
	case len(source.Text) == 0 || len(source.Text) > maxCiphertext:
		return nil, manifest.Errorf(f.At, "%s has %d bytes, so it is not KMS ciphertext", f.Ciphertext, len(source.Text)).
			WithHint("restore it from version control")
	default:
		return source.Text, nil
	}
}

// unwrap takes the ciphertext out of the three forms in which people keep it: the bytes, their
// base64, and the JSON that the AWS CLI prints. It also returns the way back to that form.
func unwrap(stored []byte) (ciphertext []byte, wrap func([]byte) []byte) {
	text := bytes.TrimSpace(bytes.TrimPrefix(stored, []byte("\ufeff")))
	var reply struct{ CiphertextBlob []byte }
	if json.Unmarshal(text, &reply) == nil && len(reply.CiphertextBlob) > 0 {
		return reply.CiphertextBlob, func(blob []byte) []byte {
			return []byte("{\n    \"CiphertextBlob\": \"" + base64.StdEncoding.EncodeToString(blob) + "\"\n}\n")
		}
	}
	if decoded, err := base64.StdEncoding.DecodeString(strings.Trim(string(text), `"`)); err == nil && len(decoded) > 0 {
		return decoded, func(blob []byte) []byte { return append(base64.StdEncoding.AppendEncode(nil, blob), '\n') }
	}
	return stored, func(blob []byte) []byte { return blob }
}
