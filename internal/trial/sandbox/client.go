package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
)

const (
	chunkSize = 256 << 10
	// closePatience is how long the supervisor may take to remove a half-unpacked image.
	closePatience = 30 * time.Second
)

// A Sandbox is the caller's end of a supervisor. It is not safe for concurrent use.
// After the first failure every call does nothing, and Err says what it was.
type Sandbox struct {
	process  *exec.Cmd
	requests io.WriteCloser
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	stderr   bytes.Buffer
	release  func() bool
	err      error
}

// Open starts a supervisor, which ends when ctx does. The error is an *UnavailableError if the machine lacks something.
func Open(ctx context.Context, options Options) (*Sandbox, error) {
	s := &Sandbox{}
	first, err := s.launch(options)
	if err != nil {
		return nil, err
	}
	s.release = context.AfterFunc(ctx, s.dismiss)
	s.call(request{Setup: first})
	if s.err != nil {
		s.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, &UnavailableError{
			Missing: "a user namespace cannot be set up: " + s.err.Error(),
			Remedy:  "try needs Linux 5.11 or later, and is not held back by AppArmor or by an unprivileged container around it",
		}
	}
	return s, nil
}

// connect starts the process with pipes to it.
func (s *Sandbox) connect(process *exec.Cmd) error {
	requests, err := process.StdinPipe()
	if err != nil {
		return err
	}
	responses, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	process.Stderr = &s.stderr
	s.process, s.requests, s.encoder, s.decoder = process, requests, gob.NewEncoder(requests), gob.NewDecoder(responses)
	return process.Start()
}

// Close ends the supervisor and everything in it, and waits for that.
func (s *Sandbox) Close() {
	if s.release != nil {
		s.release()
	}
	if s.process.ProcessState == nil {
		s.dismiss()
		_ = s.process.Wait()
	}
}

// dismiss asks the supervisor to end, and later makes it. Killing one that has been waited for does nothing.
func (s *Sandbox) dismiss() {
	_ = s.requests.Close()
	time.AfterFunc(closePatience, func() { _ = s.process.Process.Kill() })
}

// Err returns the first failure of the sandbox itself.
func (s *Sandbox) Err() error {
	return s.err
}

func (s *Sandbox) send(message any) {
	if s.err == nil {
		s.lost(s.encoder.Encode(message))
	}
}

func (s *Sandbox) receive() (answer response) {
	if s.err == nil {
		s.lost(s.decoder.Decode(&answer))
	}
	if answer.Err != "" {
		s.err = errors.New(answer.Err)
	}
	return answer
}

func (s *Sandbox) lost(err error) {
	if err != nil {
		s.Close()
		reason, _, _ := strings.Cut(s.stderr.String(), "\n")
		s.err = fmt.Errorf("the sandbox ended (%s): %w", strings.TrimSpace(s.process.ProcessState.String()+" "+reason), err)
	}
}

func (s *Sandbox) call(message request) response {
	s.send(message)
	return s.receive()
}

// Unpack makes an image ready to run, unless an earlier run has.
func (s *Sandbox) Unpack(ctx context.Context, img *image.Image) {
	if s.call(request{Unpack: &unpackRequest{Digest: img.Digest}}).OK || s.err != nil {
		return
	}
	s.send(request{Unpack: &unpackRequest{Digest: img.Digest, Layers: max(len(img.Layers), 1)}})
	if len(img.Layers) == 0 {
		s.send(chunk{})
	}
	for _, layer := range img.Layers {
		if err := s.sendLayer(ctx, layer); err != nil {
			s.send(chunk{Failed: true})
			s.receive()
			s.err = fmt.Errorf("layer %s: %w", layer.Digest, err)
			return
		}
	}
	s.receive()
}

func (s *Sandbox) sendLayer(ctx context.Context, layer *image.Layer) error {
	stream, err := layer.Open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	for buffer := make([]byte, chunkSize); s.err == nil; {
		n, err := stream.Read(buffer)
		if n > 0 {
			s.send(chunk{Data: buffer[:n]})
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	s.send(chunk{})
	return nil
}

// Prune removes every unpacked image. Their files belong to the sandbox's ids, so only it can.
func (s *Sandbox) Prune() {
	s.call(request{Prune: true})
}

// NewPod gives the containers that start from now on a /dev/shm of their own,
// and sets the sysctls of the one network, which has only loopback.
func (s *Sandbox) NewPod(network kernel.Network) {
	s.call(request{NewPod: &network})
}

// Sync gives a volume's entries their owners and modes, and creates those that are missing,
// the volume included. Volumes are numbered from 1 by the caller. Parents come first.
func (s *Sandbox) Sync(volume int, entries []Entry) {
	if len(entries) > 0 {
		s.call(request{ID: volume, Sync: entries})
	}
}

// List returns all that a volume holds, parents first.
func (s *Sandbox) List(volume int) []Entry {
	return s.call(request{ID: volume, List: true}).Entries
}

// Start starts a container and returns its number.
func (s *Sandbox) Start(container Container) int {
	return s.call(request{Start: &container}).ID
}

// Watch waits until the container ends, but no longer than patience, and returns its state.
func (s *Sandbox) Watch(container int, patience time.Duration) State {
	patience = max(patience, 1) // gob leaves out a zero
	state := s.call(request{ID: container, Watch: &patience}).State
	state.Ended = state.Ended || s.err != nil
	return state
}

// Probe reports whether the container passes a probe now.
func (s *Sandbox) Probe(container int, probe Probe) bool {
	return s.call(request{ID: container, Probe: &probe}).OK
}

// Execute runs a command in the container, and returns its state when it has ended or patience has run out.
func (s *Sandbox) Execute(container int, command []string, patience time.Duration) State {
	return s.call(request{ID: container, Execute: command, Watch: &patience}).State
}

// Stop sends the container's first process a signal that asks it to end.
func (s *Sandbox) Stop(container, signal int) {
	s.call(request{ID: container, Signal: signal})
}

// Look describes the way to a path in the container, as Event.Way does, or returns nil if
// nothing is there. It works after the container has ended.
func (s *Sandbox) Look(container int, path string) []Entry {
	return s.call(request{ID: container, Look: path}).Entries
}

// Changes lists what the container wrote over its image.
func (s *Sandbox) Changes(container int) []Entry {
	return s.call(request{ID: container, Changes: true}).Entries
}

// Remove kills the container and frees what it wrote outside volumes.
func (s *Sandbox) Remove(container int) {
	s.call(request{ID: container, Remove: true})
}
