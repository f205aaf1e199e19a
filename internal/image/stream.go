package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	readBuffer    = 256 << 10
	maxZstdWindow = 128 << 20
)

// A verifier passes a blob through, and fails unless it has the digest and keeps to its size.
type verifier struct {
	ctx      context.Context
	blob     io.Reader
	sum      hash.Hash
	want     v1.Hash
	left     int64
	progress Progress
}

func newVerifier(ctx context.Context, blob io.Reader, want v1.Descriptor, progress Progress) (*verifier, error) {
	sum, err := v1.Hasher(want.Digest.Algorithm)
	return &verifier{ctx: ctx, blob: blob, sum: sum, want: want.Digest, left: min(cmp.Or(want.Size, maxLayerSize), maxLayerSize), progress: progress}, err
}

func (v *verifier) Read(p []byte) (int, error) {
	if err := v.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := v.blob.Read(p)
	v.sum.Write(p[:n])
	v.progress.Add(n)
	v.left -= int64(n)
	if v.left < 0 || errors.Is(err, io.EOF) && hex.EncodeToString(v.sum.Sum(nil)) != v.want.Hex {
		err = errors.New("it is corrupt or truncated: its content does not match its digest and size")
	}
	return n, err
}

// A tarStream is a decompressed layer.
type tarStream struct {
	plain  io.Reader
	stored io.Reader
	size   int64
	closed func()
}

// decompress goes by the first bytes, as runtimes do: media types are often wrong.
func decompress(ctx context.Context, blob io.ReadCloser, want v1.Descriptor, progress Progress) (io.ReadCloser, error) {
	release := func() {
		_ = blob.Close()
		progress.Done()
	}
	checked, err := newVerifier(ctx, blob, want, progress)
	if err != nil {
		release()
		return nil, err
	}
	stored := bufio.NewReaderSize(checked, int(min(checked.left, readBuffer)))
	stream := &tarStream{plain: stored, stored: stored, closed: release}
	switch magic, _ := stored.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		stream.plain, err = gzip.NewReader(stored)
	case isZstd(magic):
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err == nil {
			stream.plain = decoder
			stream.closed = func() { decoder.Close(); release() }
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	return stream, nil
}

// isZstd also knows a stream that starts with one of the sixteen skippable frames.
func isZstd(magic []byte) bool {
	return string(magic) == "\x28\xb5\x2f\xfd" || len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18"
}

func (s *tarStream) Read(p []byte) (int, error) {
	n, err := s.plain.Read(p)
	s.size += int64(n)
	if s.size > maxLayerSize {
		return n, errLayerSize()
	}
	if errors.Is(err, io.EOF) {
		if _, err := io.Copy(io.Discard, s.stored); err != nil {
			return n, err
		}
	}
	return n, err
}

func (s *tarStream) Close() error {
	s.closed()
	return nil
}

// damaged puts the errors of the decoders in words that say what is wrong.
func damaged(err error) error {
	var corrupt flate.CorruptInputError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is truncated")
	case errors.Is(err, tar.ErrHeader), errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, &corrupt):
		return fmt.Errorf("it is corrupt: %w", err)
	}
	return err
}
