package image

import (
	"bytes"
	"iter"
	"os"
)

// stageInMemory is how much of one layer's kept files waits in memory.
const stageInMemory = 16 << 20

// A stage holds the chunks of a layer until its digest has been checked: the first
// in memory, the rest in a temporary file. A chunk that fits in neither is dropped,
// which only makes it a miss later.
type stage struct {
	chunks   []stagedChunk
	inMemory int
	spill    *os.File
	spilled  int64
}

type stagedChunk struct {
	number uint32
	data   []byte // nil if in the file
	offset int64
	size   int
}

func (s *stage) add(number uint32, chunk []byte) {
	if s.inMemory+len(chunk) <= stageInMemory {
		s.inMemory += len(chunk)
		s.chunks = append(s.chunks, stagedChunk{number: number, data: bytes.Clone(chunk)})
		return
	}
	if s.spill == nil {
		file, err := os.CreateTemp("", "landfall-layer-")
		if err != nil {
			return
		}
		s.spill = file
		_ = os.Remove(file.Name()) // where open files can be removed, not even a kill leaves it behind
	}
	if _, err := s.spill.WriteAt(chunk, s.spilled); err == nil {
		s.chunks = append(s.chunks, stagedChunk{number: number, offset: s.spilled, size: len(chunk)})
		s.spilled += int64(len(chunk))
	}
}

// all yields each chunk, valid until the next.
func (s *stage) all() iter.Seq2[uint32, []byte] {
	return func(yield func(uint32, []byte) bool) {
		var buffer []byte
		for _, chunk := range s.chunks {
			data := chunk.data
			if data == nil {
				buffer = append(buffer[:0], make([]byte, chunk.size)...)
				if _, err := s.spill.ReadAt(buffer, chunk.offset); err != nil {
					return
				}
				data = buffer
			}
			if !yield(chunk.number, data) {
				return
			}
		}
	}
}

func (s *stage) close() {
	if s.spill != nil {
		_ = s.spill.Close()
		_ = os.Remove(s.spill.Name())
	}
}
