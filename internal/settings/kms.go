package settings

import (
	"path/filepath"

	"landfall/internal/manifest"
)

// KMSFile says which raw ciphertext, as `gcloud kms encrypt` and `aws kms encrypt` write it, stands
// behind a plaintext path that is not in the repository. Paths start at the settings file's folder.
type KMSFile struct {
	Plaintext  string `json:"plaintext"`
	Ciphertext string `json:"ciphertext"` // may hold variables
	Key        string `json:"key"`        // a GCP key name or an AWS ARN; may hold variables

	Context        map[string]string `json:"context"`        // AWS's encryption context
	AdditionalData string            `json:"additionalData"` // GCP's additional authenticated data

	At manifest.Position `json:"-"`
}

// Validate checks what can be checked before variables are known.
func (k *KMSFile) Validate() error {
	if k.Plaintext == "" || k.Ciphertext == "" || k.Key == "" {
		return manifest.Errorf(k.At, "a KMS file needs plaintext, ciphertext and key").
			WithHint("plaintext is the path that the kustomization names, and ciphertext the file in the repository")
	}
	if filepath.Clean(k.Plaintext) == filepath.Clean(k.Ciphertext) {
		return manifest.Errorf(k.At, "plaintext and ciphertext are the same path").WithHint("end the ciphertext's name in .enc")
	}
	return nil
}
