package sandbox

import (
	"time"

	"landfall/internal/node/kernel"
)

// The caller and the supervisor exchange these over pipes, encoded with gob.

// A request has one of its fields set, and ID where it concerns a volume or a container.
type request struct {
	ID int

	Setup   *setup
	Unpack  *unpackRequest
	NewPod  *kernel.Network
	Sync    []Entry
	List    bool
	Start   *Container
	Execute []string // with Watch
	Watch   *time.Duration
	Probe   *Probe
	Signal  int
	Look    string
	Changes bool
	Remove  bool
	Prune   bool
}

type setup struct {
	Runtime, ImageDir string
	Limits            Limits
}

type unpackRequest struct {
	Digest string
	Layers int // none: only say whether it is there
}

// A chunk is a piece of a layer. Chunks follow an unpackRequest, each layer's ended by an empty one.
type chunk struct {
	Data   []byte
	Failed bool
}

type response struct {
	Err     string
	OK      bool
	ID      int
	Entries []Entry
	State   State
}
