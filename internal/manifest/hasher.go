package manifest

import (
	"crypto/sha256"
	"encoding/binary"
	"reflect"
)

// A Hasher makes one key of texts, numbers and positioned trees. The zero value is ready.
// It knows a source by its address, so a key holds only for as long as what went into it is kept.
type Hasher struct{ data []byte }

// A Sum is equal for hashers that were given the same.
type Sum [sha256.Size]byte

// Numbers adds some.
func (h *Hasher) Numbers(numbers ...int) {
	for _, number := range numbers {
		h.data = binary.AppendUvarint(h.data, uint64(number))
	}
}

// Texts adds some.
func (h *Hasher) Texts(texts ...string) {
	for _, text := range texts {
		h.Numbers(len(text))
		h.data = append(h.data, text...)
	}
}

// Position adds one.
func (h *Hasher) Position(at Position) {
	h.Numbers(int(reflect.ValueOf(at.Source).Pointer()), at.Line, at.Column)
}

// Trees adds a list of them, any of which may be nil.
func (h *Hasher) Trees(trees ...*Node) {
	h.Numbers(len(trees))
	for _, tree := range trees {
		if tree == nil {
			h.Numbers(-1)
			continue
		}
		h.Numbers(int(tree.Kind), int(tree.Style))
		h.Texts(tree.Key, tree.Text)
		h.Position(tree.At)
		h.Trees(tree.Children...)
	}
}

// Sum returns the key of all that has been added.
func (h *Hasher) Sum() Sum { return sha256.Sum256(h.data) }
