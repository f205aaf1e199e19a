package build

import (
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// ciphertextWatch sees to it that a build passes no ciphertext on in silence.
type ciphertextWatch struct {
	secrets *secret.Reader
	// refuse is for Argo CD, which syncs what a build prints and shows nobody its notices.
	refuse bool
}

const decryptInArgo = "add `--secrets decrypt` to kustomize.buildOptions in argocd-cm, or list the file in a KSOPS generator; " +
	"`--secrets keep` lets ciphertext through"

// check returns a notice for each source of the ciphertext among the objects.
func (w ciphertextWatch) check(objects []manifest.Object) ([]manifest.Note, error) {
	if w.secrets.Mode() == secret.Mask {
		return nil, nil
	}
	var notices []manifest.Note
	kept := w.secrets.Kept()
	for _, file := range kept {
		at := manifest.WholeFile(file.Name)
		if w.refuse && file.Parsed {
			return nil, manifest.Errorf(at, "this file is not decrypted, so Argo CD would sync its ciphertext in place of its values").WithHint(decryptInArgo)
		}
		notices = append(notices, manifest.Note{At: at, Text: "this file is not decrypted, so its ciphertext goes into the output; `--secrets decrypt` decrypts it"})
	}
	for _, found := range secret.Ciphertext(objects, secret.Courier{}) {
		if w.refuse && found.Severity == finding.Error {
			return nil, found.AsError()
		}
		if len(kept) == 0 { // else its file has most likely been named
			notices = append(notices, manifest.Note{At: found.At, Text: found.Object + ": " + found.Message})
		}
	}
	return slices.Compact(notices), nil
}
