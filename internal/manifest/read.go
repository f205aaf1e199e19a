package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// ReadFile reads a regular file of at most MaxFileSize bytes.
func ReadFile(path string) (*Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.Mode().IsRegular() {
		return nil, Errorf(NewSource(path, nil).At(0, 0), "not a regular file")
	}
	if info.Size() > MaxFileSize {
		return nil, tooLarge(NewSource(path, nil))
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return NewSource(path, text), nil
}

// Read reads a stream of at most MaxFileSize bytes.
func Read(name string, stream io.Reader) (*Source, error) {
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(stream, MaxFileSize+1)); err != nil {
		return nil, unreadable(name, err)
	}
	if text.Len() > MaxFileSize {
		return nil, tooLarge(NewSource(name, nil))
	}
	return NewSource(name, text.Bytes()), nil
}

func unreadable(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return Errorf(NewSource(name, nil).At(0, 0), "%w", err)
}

func tooLarge(source *Source) error {
	return Errorf(source.At(0, 0), "larger than %d MiB", MaxFileSize>>20).WithHint("split the file")
}
