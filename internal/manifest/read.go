package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ReadFile reads a regular file of at most MaxFileSize bytes.
func ReadFile(path string) (*Source, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or else opening a pipe would wait for a writer
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case !info.Mode().IsRegular():
		return nil, Errorf(WholeFile(path), "not a regular file")
	case info.Size() > MaxFileSize:
		return nil, tooLarge(WholeFile(path))
	}
	return ReadSized(path, file, info.Size())
}

// IsPipe reports whether a path names a pipe, as the shell's <(command) does.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// ReadPipe reads a pipe to its end. That may wait for ever, so it is only for a path that the user gave.
func ReadPipe(path string) (*Source, error) {
	pipe, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer pipe.Close()
	return Read("<"+path+">", pipe)
}

// Read reads a stream of at most MaxFileSize bytes.
func Read(name string, stream io.Reader) (*Source, error) { return ReadSized(name, stream, 0) }

// ReadSized is Read for a stream whose size is known.
func ReadSized(name string, stream io.Reader, expectedSize int64) (*Source, error) {
	text := bytes.NewBuffer(make([]byte, 0, expectedSize+bytes.MinRead))
	if _, err := text.ReadFrom(io.LimitReader(stream, MaxFileSize+1)); err != nil {
		return nil, unreadable(name, err)
	}
	if text.Len() > MaxFileSize {
		return nil, tooLarge(WholeFile(name))
	}
	return NewSource(name, text.Bytes()), nil
}

func unreadable(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return Errorf(WholeFile(name), "%w", err)
}

func tooLarge(file Position) error {
	return Errorf(file, "larger than %d MiB", MaxFileSize>>20).WithHint("split the file")
}
