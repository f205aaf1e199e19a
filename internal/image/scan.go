package image

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Limits on what is read from an image.
const (
	// MaxFileSize is the size of the largest file whose content can be read.
	MaxFileSize = 16 << 20

	maxLayerSize  = 64 << 30 // as stored, and after decompression
	maxEntries    = 2_000_000
	maxLayerIndex = 256 << 20
	maxImageIndex = 512 << 20
	maxPath       = 4096
	maxKeptFile   = 1 << 20
	maxKeptTotal  = 256 << 20
	chunkSize     = 256 << 10
	sniffSize     = 512
)

// ErrTooLarge is the cause of every refusal to pass a limit.
var ErrTooLarge = errors.New("too large")

// The names by which a layer deletes files of lower ones, and the PAX record of file capabilities.
const (
	WhiteoutPrefix = ".wh."
	OpaqueMarker   = ".wh..wh..opq"
	CapsRecord     = "SCHILY.xattr.security.capability"
)

// A scanner makes the one pass over a layer.
type scanner struct {
	indexBuilder
	keep func(name part, data []byte)
	only *Entry // if set, the one file to keep

	chunk    []byte
	chunks   uint32
	kept     int64
	unpacked int64
	head     [sniffSize]byte
}

func (s *scanner) scan(stream io.Reader) (index, error) {
	s.offsets = map[string]uint32{}
	archive := tar.NewReader(stream)
	for ordinal := uint32(0); ; ordinal++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if ordinal >= maxEntries || len(s.offsets) > maxEntries || len(s.records) > maxLayerIndex {
			return nil, fmt.Errorf("%w: the limit is %d files in a layer, with %d MiB of names", ErrTooLarge, maxEntries, maxLayerIndex>>20)
		}
		s.unpacked += storedSize(header)
		if s.unpacked > maxLayerSize {
			return nil, errLayerSize()
		}
		if err := s.add(header, ordinal, archive); err != nil {
			return nil, err
		}
	}
	// The digest covers the padding after the archive's end too.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return nil, err
	}
	s.flush()
	return s.finish(), nil
}

// storedSize is how much of the stream an entry says that it takes. A sparse file's size is mostly holes.
func storedSize(header *tar.Header) int64 {
	if header.Typeflag != tar.TypeReg || header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.map"] != "" {
		return 0
	}
	return min(header.Size, maxLayerSize+1)
}

func errLayerSize() error {
	return fmt.Errorf("%w: it unpacks to more than %d GiB", ErrTooLarge, maxLayerSize>>30)
}

// EntryPath returns the absolute, clean path that a name in a layer stands for.
func EntryPath(name string) (string, error) {
	if len(name) > maxPath {
		return "", fmt.Errorf("%w: a path has %d bytes, and the limit is %d", ErrTooLarge, len(name), maxPath)
	}
	relative := path.Clean(strings.TrimLeft(name, "/"))
	if relative == ".." || strings.HasPrefix(relative, "../") {
		return "", fmt.Errorf("the path %q leaves the root", name)
	}
	if hidden, ok := strings.CutPrefix(path.Base(relative), WhiteoutPrefix); ok && (hidden == "" || hidden == "." || hidden == "..") {
		return "", fmt.Errorf("the whiteout %q names no file", name)
	}
	return path.Join("/", relative), nil
}

func (s *scanner) add(header *tar.Header, ordinal uint32, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := EntryPath(header.Name)
	if err != nil || name == "/" {
		return err
	}
	dir, base := s.addParents(path.Dir(name)), path.Base(name)
	name = path.Join(dir, base)
	if strings.HasPrefix(base, WhiteoutPrefix) {
		s.addWhiteout(dir, base)
		return nil
	}
	entry := &Entry{Mode: uint32(header.Mode) & 0o7777, UID: int64(header.Uid), GID: int64(header.Gid)}
	switch header.Typeflag {
	case tar.TypeDir:
		entry.Kind = Dir
		if earlier := s.get(name); earlier != nil {
			entry.opaque = earlier.opaque || earlier.Kind != Dir
		}
	case tar.TypeSymlink:
		entry.Kind, entry.Link, entry.Mode = Symlink, header.Linkname, 0o777
	case tar.TypeLink:
		entry, err = s.linked(header.Linkname, entry)
	case tar.TypeReg, tar.TypeGNUSparse:
		entry.Size, entry.content.ordinal = header.Size, ordinal
		entry.Caps = parseFileCaps([]byte(header.PAXRecords[CapsRecord]))
		err = s.addContent(name, entry, content)
	default:
		entry.Kind = Special
	}
	if err == nil {
		s.put(name, entry)
	}
	return err
}

// addParents makes the folders that an entry lies in, and returns the last. As in
// the runtimes, a link that the same layer has put on the way is followed.
func (s *scanner) addParents(dir string) string {
	const maxLinks = 40
	for range maxLinks {
		known, entry := s.nearest(dir)
		if entry == nil || entry.Kind != Symlink {
			for at := dir; at != known; at = path.Dir(at) {
				replaces := s.get(at) != nil // a whiteout
				s.put(at, &Entry{Kind: Dir, Mode: 0o755, implicit: !replaces, opaque: replaces})
			}
			break
		}
		target := entry.Link
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(known), target)
		}
		next := path.Join(target, dir[len(known):])
		if len(next) > maxPath {
			break
		}
		dir = next
	}
	return dir
}

// nearest returns the longest start of a path that the layer has so far. At the root, the entry is nil.
func (s *scanner) nearest(name string) (string, *Entry) {
	for ; name != "/"; name = path.Dir(name) {
		if entry := s.get(name); entry != nil && entry.Kind != whiteout {
			return name, entry
		}
	}
	return name, nil
}

// addWhiteout records a deletion. One never hides what its own layer adds.
func (s *scanner) addWhiteout(dir, base string) {
	name := dir
	if base != OpaqueMarker {
		name = path.Join(dir, strings.TrimPrefix(base, WhiteoutPrefix))
	}
	switch earlier := s.get(name); {
	case earlier != nil && earlier.Kind == Dir:
		earlier.opaque = true
		s.put(name, earlier)
	case earlier == nil && name == "/":
		s.put(name, &Entry{Kind: Dir, opaque: true})
	case earlier == nil:
		s.put(name, &Entry{Kind: whiteout})
	}
}

// linked returns the entry of a hard link, which shares everything with its target.
// Runtimes apply the link's own owner and mode to both.
func (s *scanner) linked(target string, link *Entry) (*Entry, error) {
	name, err := EntryPath(target)
	if err != nil {
		return nil, err
	}
	if entry := s.get(name); entry != nil {
		if entry.Kind == File && (entry.Mode != link.Mode || entry.UID != link.UID || entry.GID != link.GID) {
			entry.Mode, entry.UID, entry.GID = link.Mode, link.UID, link.GID
			s.put(name, entry)
		}
		return entry, nil
	}
	return &Entry{Kind: hardLink, Link: name}, nil
}

func (s *scanner) addContent(name string, entry *Entry, content io.Reader) error {
	head := s.head[:min(entry.Size, sniffSize)]
	if _, err := io.ReadFull(content, head); err != nil {
		return err
	}
	entry.Format = FormatOf(head)
	wanted := s.kept < maxKeptTotal && worthKeeping(name, entry, head)
	if s.only != nil {
		wanted = s.only.content.ordinal == entry.content.ordinal && s.only.Size == entry.Size
	}
	if !wanted {
		return nil
	}
	start := len(s.chunk)
	s.chunk = slices.Grow(s.chunk, int(entry.Size))[:start+int(entry.Size)]
	data := s.chunk[start:]
	if _, err := io.ReadFull(content, data[copy(data, head):]); err != nil {
		return err
	}
	s.kept += entry.Size
	entry.content.chunk, entry.content.offset = s.chunks+1, uint32(start)
	if len(s.chunk) >= chunkSize {
		s.flush()
	}
	return nil
}

func (s *scanner) flush() {
	if len(s.chunk) == 0 {
		return
	}
	s.chunks++
	if s.only != nil {
		s.keep(s.only.content.part(), s.chunk)
	} else {
		s.keep(part{chunk: s.chunks}, s.chunk)
	}
	s.chunk = s.chunk[:0]
}

// FormatOf judges a file by its first bytes.
func FormatOf(head []byte) Format {
	switch {
	case bytes.HasPrefix(head, []byte("#!")):
		return Script
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return ELF
	}
	return Data
}

// worthKeeping picks the files that a dry run may read: text that is not plainly
// source code of another language, or documentation.
func worthKeeping(name string, entry *Entry, head []byte) bool {
	switch {
	case entry.Size == 0 || entry.Size > maxKeptFile:
		return false
	case entry.Format == Script:
		return true
	case bytes.IndexByte(head, 0) >= 0:
		return false
	case strings.HasPrefix(name, "/etc/"):
		return true
	}
	for _, folder := range [...]string{"/share/doc/", "/share/man/", "/share/i18n/", "/include/", "/node_modules/", "/site-packages/", "/var/lib/dpkg/", "/go/src/"} {
		if strings.Contains(name, folder) && path.Ext(name) != ".sh" && path.Ext(name) != ".conf" {
			return false
		}
	}
	switch path.Ext(name) {
	case ".c", ".cc", ".cpp", ".css", ".go", ".h", ".hpp", ".html", ".java", ".js", ".map", ".md", ".mjs", ".php",
		".pl", ".pm", ".po", ".pod", ".py", ".pyi", ".rb", ".rs", ".rst", ".sql", ".svg", ".ts", ".vim":
		return false
	}
	return true
}

// parseFileCaps decodes a security.capability attribute: struct vfs_cap_data of linux/capability.h.
func parseFileCaps(attribute []byte) FileCaps {
	var words [5]uint64
	for n := range min(len(words), len(attribute)/4) {
		words[n] = uint64(binary.LittleEndian.Uint32(attribute[4*n:]))
	}
	return FileCaps{Effective: words[0]&1 != 0, Permitted: words[1] | words[3]<<32, Inheritable: words[2] | words[4]<<32}
}
