package image

import (
	"bytes"
	"os"
)

// stageInMemory is how much of one layer's kept files waits in memory.
const stageInMemory = 2 << 20

// A stage holds the chunks of a layer until its digest has been checked, or for the whole
// run if there is no cache: the first in memory, the rest in a temporary file. A chunk
// that fits in neither is dropped, which only makes it a miss later.
type stage struct {
	chunks   map[uint32]stagedChunk
	inMemory int
	spill    *os.File
	spilled  int64
}

type stagedChunk struct {
	data   []byte // nil if in the file
	offset int64
	size   int
}

func (s *stage) add(number uint32, chunk []byte) {
	if s.inMemory+len(chunk) <= stageInMemory {
		s.inMemory += len(chunk)
		s.chunks[number] = stagedChunk{data: bytes.Clone(chunk)}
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
		s.chunks[number] = stagedChunk{offset: s.spilled, size: len(chunk)}
		s.spilled += int64(len(chunk))
	}
}

// get returns a chunk, or nil if it was dropped.
func (s *stage) get(number uint32) []byte {
	chunk := s.chunks[number]
	if chunk.size == 0 {
		return chunk.data
	}
	data := make([]byte, chunk.size)
	if _, err := s.spill.ReadAt(data, chunk.offset); err != nil {
		return nil
	}
	return data
}

func (s *stage) close() {
	if s.spill != nil {
		_ = s.spill.Close()
		_ = os.Remove(s.spill.Name())
	}
}
