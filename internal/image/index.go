package image

import (
	"bytes"
	"encoding/binary"
	"iter"
	"path"
	"slices"
	"sort"
	"strings"
)

// An index lists the entries of one layer. It is searched in the form in which it
// is cached, so loading one parses nothing:
//
//	count uint32 | count offsets uint32 | records, sorted by key
//
// A key is "folder\x00name", which keeps the entries of a folder together.
type index []byte

// location says where the content of a file can be had.
type location struct {
	ordinal uint32 // the entry's place in the tar stream
	chunk   uint32 // from 1; 0 if the content was not kept
	offset  uint32 // in the chunk
}

const (
	flagOpaque = 1 << iota
	flagImplicit
	flagEffective
)

func keyOf(name string) string {
	dir, base := path.Split(name)
	return dir + "\x00" + base
}

func (x index) len() int {
	return int(binary.LittleEndian.Uint32(x))
}

// record returns the key of the nth entry, and bytes that start with its fields.
func (x index) record(n int) (key, fields []byte) {
	return cutBytes(x[binary.LittleEndian.Uint32(x[4+4*n:]):])
}

func cutBytes(data []byte) (value, rest []byte) {
	size, width := binary.Uvarint(data)
	end := width + int(size)
	return data[width:end], data[end:]
}

func appendString(data []byte, value string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}

// search returns the place of the first key that is not less than key.
func (x index) search(key string) int {
	return sort.Search(x.len(), func(n int) bool {
		candidate, _ := x.record(n)
		return string(candidate) >= key
	})
}

func (x index) find(name string) *Entry {
	want := keyOf(name)
	if n := x.search(want); n < x.len() {
		if key, fields := x.record(n); string(key) == want {
			return decodeEntry(fields)
		}
	}
	return nil
}

func (x index) children(dir string) iter.Seq2[string, Kind] {
	prefix := strings.TrimSuffix(dir, "/") + "/\x00"
	return func(yield func(string, Kind) bool) {
		for n := x.search(prefix); n < x.len(); n++ {
			key, fields := x.record(n)
			name, inside := bytes.CutPrefix(key, []byte(prefix))
			if !inside || len(name) > 0 && !yield(string(name), Kind(fields[0])) {
				return
			}
		}
	}
}

// hidesLower reports whether this layer hides all that lower ones have inside dir.
func (x index) hidesLower(dir string) bool {
	for ; ; dir = path.Dir(dir) {
		if entry := x.find(dir); entry != nil && (entry.Kind != Dir || entry.opaque) {
			return true
		}
		if dir == "/" {
			return false
		}
	}
}

func encodeEntry(data []byte, e *Entry) []byte {
	var flags byte
	for bit, set := range []bool{e.opaque, e.implicit, e.Caps.Effective} {
		if set {
			flags |= 1 << bit
		}
	}
	data = append(data, byte(e.Kind), byte(e.Format), flags)
	for _, number := range [...]uint64{
		uint64(e.Mode), uint64(e.UID), uint64(e.GID), uint64(e.Size), e.Caps.Permitted, e.Caps.Inheritable,
		uint64(e.content.ordinal), uint64(e.content.chunk), uint64(e.content.offset),
	} {
		data = binary.AppendUvarint(data, number)
	}
	return appendString(data, e.Link)
}

func decodeEntry(data []byte) *Entry {
	flags := data[2]
	e := &Entry{Kind: Kind(data[0]), Format: Format(data[1]), opaque: flags&flagOpaque != 0, implicit: flags&flagImplicit != 0}
	data = data[3:]
	next := func() uint64 {
		number, width := binary.Uvarint(data)
		data = data[width:]
		return number
	}
	e.Mode, e.UID, e.GID, e.Size = uint32(next()), int64(next()), int64(next()), int64(next())
	e.Caps = FileCaps{Permitted: next(), Inheritable: next(), Effective: flags&flagEffective != 0}
	e.content = location{ordinal: uint32(next()), chunk: uint32(next()), offset: uint32(next())}
	link, _ := cutBytes(data)
	e.Link = string(link)
	return e
}

// An indexBuilder holds entries in their encoded form, which takes a third of the memory.
type indexBuilder struct {
	records []byte
	offsets map[string]uint32 // by key
}

func (b *indexBuilder) get(name string) *Entry {
	offset, ok := b.offsets[keyOf(name)]
	if !ok {
		return nil
	}
	_, fields := cutBytes(b.records[offset:])
	return decodeEntry(fields)
}

// put adds an entry, in place of any earlier one at that path.
func (b *indexBuilder) put(name string, e *Entry) {
	key := keyOf(name)
	b.offsets[key] = uint32(len(b.records))
	b.records = encodeEntry(appendString(b.records, key), e)
}

func (b *indexBuilder) finish() index {
	keys := make([]string, 0, len(b.offsets))
	for key := range b.offsets {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	header := 4 + 4*len(keys)
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, header+len(b.records)), uint32(len(keys)))
	for _, key := range keys {
		data = binary.LittleEndian.AppendUint32(data, uint32(header)+b.offsets[key])
	}
	return append(data, b.records...)
}
