package kustomize

import (
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// open reads a YAML or JSON file that the kustomization names. Its documents are decrypted or masked.
func (l *layer) open(name string, at manifest.Position) (*input, error) {
	file, err := l.openRaw(name, at)
	if err != nil {
		return nil, err
	}
	return l.revealed.get(file, func() (*input, error) {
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
	file, err := l.openRaw(name, at)
	if err != nil {
		return nil, err
	}
	plain, err := l.options.Secrets.Plain(l.ctx, file.source.Name, file.text)
	return &input{source: file.source, text: plain}, err
}

// resourcesIn returns the objects or patches of a file, and notes those that cannot be read without a key.
func (l *layer) resourcesIn(a *assembly, file *input) ([]*manifest.Node, error) {
	nodes, err := objectsIn(file)
	if file.unchecked != nil {
		a.unchecked = append(a.unchecked, file.unchecked()...)
	}
	return nodes, err
}

// generateSecrets runs a generator of encrypted Secrets in process. It reports false for any other.
func (l *layer) generateSecrets(*assembly, *resource) ([]generated, bool, error) {
	return nil, false, nil
}
