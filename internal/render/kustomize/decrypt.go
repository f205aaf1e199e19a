package kustomize

import (
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/ksops"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
	"landfall/internal/source"
)

// open reads a YAML or JSON file that the kustomization names. Its documents are decrypted or masked.
func (l *layer) open(name string, at manifest.Position) (*input, error) {
	file, err := l.openStored(name, at)
	if err != nil || !sops.MayBeEncrypted(file.source.Text) {
		return file, err
	}
	return l.revealed.Do(file, func() (*input, error) {
		plain := *file
		var unchecked []finding.Unchecked
		plain.unchecked = func() []finding.Unchecked { return unchecked }
		plain.documents = sync.OnceValues(func() (documents []*manifest.Node, err error) {
			documents, unchecked, err = l.options.Secrets.Documents(l.ctx, file.source)
			return documents, err
		})
		return &plain, nil
	})
}

// openData reads a file whose bytes go into a generated object, decrypted or masked.
func (l *layer) openData(name string, at manifest.Position) (*input, error) {
	file, err := l.openStored(name, at)
	if err != nil {
		return nil, err
	}
	plain, err := l.options.Secrets.Plain(l.ctx, file.source.Name, file.text)
	return &input{source: file.source, text: plain}, err
}

// openStored is openRaw, but for a path that raw KMS ciphertext stands behind.
func (l *layer) openStored(name string, at manifest.Position) (*input, error) {
	if path := l.absolute(name); l.checkout == "" { // a remote base may not ask for local secrets
		if text, err := l.options.Secrets.Raw(l.ctx, path); err != nil {
			return nil, err
		} else if text != nil {
			return rawInput(path, text, at), nil
		}
	}
	file, err := l.openRaw(name, at)
	if err == nil && sops.MayBeEncrypted(file.text) {
		l.options.Secrets.Prefetch(l.ctx, l.dir, l.sequentialInputs)
	}
	return file, err
}

// rawInput holds the plaintext of raw KMS ciphertext. Its source has no text for a frame to show.
func rawInput(path string, text []byte, namedAt manifest.Position) *input {
	file := newInput(manifest.NewSource(path, nil), text)
	if string(text) == secret.Placeholder {
		file.documents = func() ([]*manifest.Node, error) { return nil, nil }
		file.unchecked = func() []finding.Unchecked { return []finding.Unchecked{secret.Unidentified(namedAt, "whole file")} }
	}
	return file
}

// sequentialInputs yields the files that the kustomization reads one after another.
func (l *layer) sequentialInputs(yield func(*manifest.Source) bool) {
	entries := slices.Clone(l.spec.list("patchesStrategicMerge"))
	for _, holder := range l.spec.list("patches", "secretGenerator", "configMapGenerator") {
		entries = append(append(append(entries, holder.Get("path")), holder.Get("files").Items()...), holder.Get("envs").Items()...)
	}
	for _, entry := range entries {
		if name := entry.String(); !isInline(entry) && !strings.Contains(name, "://") {
			if file, err := l.openRaw(name[strings.LastIndex(name, "=")+1:], entry.At); err == nil && !yield(file.source) {
				return
			}
		}
	}
}

// resourcesIn returns the objects or patches of a file, and notes those that cannot be read without a key.
func (l *layer) resourcesIn(a *assembly, file *input) ([]*manifest.Node, error) {
	nodes, err := objectsIn(file)
	a.findings = append(a.findings, unseenDocuments(file)...)
	if file.unchecked != nil {
		a.unchecked = append(a.unchecked, file.unchecked()...)
	}
	return nodes, err
}

// generateSecrets runs a generator of encrypted Secrets in process. It reports false for any other.
func (l *layer) generateSecrets(a *assembly, config *resource) ([]generated, bool, error) {
	if !ksops.Handles(config.node) {
		return nil, false, nil
	}
	generator := ksops.Generator{Secrets: l.options.Secrets, Read: l.readForKSOPS, Each: l.each}
	result, err := generator.Generate(l.ctx, config.node)
	if err != nil {
		return nil, true, err
	}
	a.unchecked = append(a.unchecked, result.Unchecked...)
	nodes, err := objectsOf(unwrapLoneList(result.Documents))
	if err != nil {
		return nil, true, err
	}
	objects, err := a.generatedByPlugin(nodes)
	return objects, true, err
}

// readForKSOPS reads a file that a generator names. KSOPS obeys no load restriction, and people rely
// on "..". But a repository must not be able to have another one's secrets decrypted.
func (l *layer) readForKSOPS(name string, at manifest.Position) (*manifest.Source, error) {
	found, err := l.locate(name, at)
	if err != nil {
		return nil, err
	}
	if !source.Within(l.dir, found.Path) && !l.mayReach(name, found.Path) {
		return nil, manifest.Errorf(at, "%s lies outside the repository", name).
			WithHint("move the file in, or pass --load-restrictor LoadRestrictionsNone")
	}
	return l.options.Files.Read(found.Path)
}

// mayBeHidden is for a reference that matches no object. It may mean one that a fault has kept out,
// or one whose name is encrypted and that Mask mode has left out, which makes the reference unchecked.
func (a *assembly) mayBeHidden(at manifest.Position) bool {
	if len(a.faults) > 0 {
		return true
	}
	if !slices.ContainsFunc(a.unchecked, secret.IsUnidentified) {
		return false
	}
	a.unchecked = append(a.unchecked, finding.Unchecked{At: at, Reason: "this matches no object, unless it is one whose name is encrypted"})
	return true
}
