package sandbox

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

type supervisor struct {
	setup
	decoder    *gob.Decoder
	mu         sync.Mutex // guards containers
	containers []*running
	tasks      atomic.Int64
	// changingImages is held over the only writes that outlast the supervisor, so that it tidies up before it ends.
	changingImages sync.Mutex
}

// Supervise is the supervisor's main function. It serves requests until the caller
// closes them or dies, even in the midst of one. The program must then exit.
func Supervise(requests *os.File, responses io.Writer) error {
	if os.Getpid() != 1 {
		return errors.New("this command is landfall try's own, and runs only inside its sandbox")
	}
	s, ended := &supervisor{decoder: gob.NewDecoder(requests)}, make(chan error, 2)
	go func() { ended <- s.serveAll(gob.NewEncoder(responses)) }()
	go func() { ended <- awaitHangUp(requests) }()
	err := <-ended
	s.changingImages.Lock()
	return err
}

func awaitHangUp(pipe *os.File) error {
	for {
		// With no event asked for, only the hang-up is reported.
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe.Fd())}}, -1); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (s *supervisor) serveAll(responses *gob.Encoder) error {
	for {
		var next request
		if s.decoder.Decode(&next) != nil {
			return nil //nolint:nilerr // the caller has gone, and ending is all that there is to do
		}
		answer, err := s.serve(next)
		if err != nil {
			answer.Err = err.Error()
		}
		if err := responses.Encode(answer); err != nil {
			return err
		}
	}
}

func (s *supervisor) serve(r request) (answer response, err error) {
	switch {
	case r.Setup != nil:
		err = s.enter(*r.Setup)
	case r.Unpack != nil:
		answer.OK, err = s.unpack(*r.Unpack)
	case r.Prune:
		err = s.prune()
	case r.NewPod != nil:
		err = errors.Join(setNetwork(*r.NewPod), renewSharedMemory())
	case r.Sync != nil:
		err = syncVolume(r.ID, r.Sync)
	case r.List:
		answer.Entries, err = list(volumeDir(r.ID), volumeTop)
	case r.Start != nil:
		answer.ID, err = s.start(*r.Start)
	default:
		return s.containers[r.ID-1].serve(r)
	}
	return answer, err
}

func (c *running) serve(r request) (answer response, err error) {
	switch {
	case r.Execute != nil:
		answer.State = c.execute(r.Execute, *r.Watch)
	case r.Watch != nil:
		answer.State = c.watch(*r.Watch)
	case r.Probe != nil:
		answer.OK = c.probe(*r.Probe)
	case r.Signal != 0:
		c.hangUp()
		c.trace.stop(syscall.Signal(r.Signal))
	case r.Look != "":
		answer.Entries = c.trace.look(r.Look)
	case r.Changes:
		answer.Entries, err = list(c.path(rootLayer), upperName)
	case r.Remove:
		err = c.remove()
	}
	return answer, err
}
