package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// An archiveMember is where one file lies in an image archive.
type archiveMember struct {
	offset, size int64
	link         string // Docker links a layer that it has already saved
}

// openArchive lists a tar file by seeking through it, and returns a function that opens its members.
func openArchive(location string) (func(name string) (io.ReadCloser, error), error) {
	members, err := listArchive(location)
	if err != nil {
		return nil, err
	}
	return func(name string) (io.ReadCloser, error) {
		member, ok := members[path.Clean(name)]
		if member.link != "" {
			member, ok = members[member.link]
		}
		if !ok {
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
		file, err := os.Open(location)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(file, member.offset, member.size), file}, nil
	}, nil
}

func listArchive(location string) (map[string]archiveMember, error) {
	file, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err == nil && magic == [2]byte{0x1f, 0x8b} {
		return nil, errors.New("it is compressed, so its layers cannot be reached one by one: run gunzip on it first")
	}
	members := map[string]archiveMember{}
	for archive := tar.NewReader(file); len(members) < maxEntries; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return members, nil
		}
		if err != nil {
			return nil, fmt.Errorf("it is not a whole tar archive: %w", err)
		}
		name := path.Clean(header.Name)
		member := archiveMember{size: header.Size}
		if header.Typeflag == tar.TypeSymlink {
			member.link = path.Join(path.Dir(name), header.Linkname)
		}
		member.offset, err = file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		members[name] = member
	}
	return nil, fmt.Errorf("%w: the limit is %d files in an archive", ErrTooLarge, maxEntries)
}
