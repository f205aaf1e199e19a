package image

import (
	"bytes"
	"os"
)

// stageInMemory is how much of one layer's parts waits in memory before a file takes the rest.
const stageInMemory = 1 << 20

// A stage holds the parts of a layer until its digest has been checked, or for the whole run if
// the cache does not take them. If no temporary file can be written, they all stay in memory.
type stage struct {
	parts    map[part]stagedPart
	inMemory int
	spill    *os.File
	spilled  int64
}

type stagedPart struct {
	data   []byte // nil if in the file
	offset int64
	size   int
}

func (s *stage) add(name part, data []byte) {
	if s.parts == nil {
		s.parts = map[part]stagedPart{}
	}
	if s.inMemory+len(data) > stageInMemory && s.write(data) == nil {
		s.parts[name] = stagedPart{offset: s.spilled, size: len(data)}
		s.spilled += int64(len(data))
		return
	}
	s.inMemory += len(data)
	s.parts[name] = stagedPart{data: bytes.Clone(data)}
}

func (s *stage) write(data []byte) error {
	if s.spill == nil {
		file, err := os.CreateTemp("", "landfall-layer-")
		if err != nil {
			return err
		}
		s.spill = file
		_ = os.Remove(file.Name()) // where open files can be removed, not even a kill leaves it behind
	}
	_, err := s.spill.WriteAt(data, s.spilled)
	return err
}

// get returns a part, or nil. The stage may be nil.
func (s *stage) get(name part) []byte {
	if s == nil {
		return nil
	}
	staged := s.parts[name]
	if staged.size == 0 {
		return staged.data
	}
	data := make([]byte, staged.size)
	if _, err := s.spill.ReadAt(data, staged.offset); err != nil {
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
