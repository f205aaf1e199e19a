package sandbox

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// layerOf makes an entry of each line, which has a tar type, a name and perhaps a link's target.
func layerOf(lines string) *bytes.Buffer {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for line := range strings.Lines(lines) {
		if words := append(strings.Fields(line), ""); len(words) > 2 {
			// An entry that tar cannot hold is left out.
			_ = archive.WriteHeader(&tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o777, Uid: os.Getuid(), Gid: os.Getgid()})
		}
	}
	return &layer
}

func FuzzLayersStayInTheirFolder(f *testing.F) {
	f.Add("2 up ..", "0 up/new")
	f.Add("5 a\n2 a ..\n0 a/new", "0 a/.wh.beside")
	f.Add("1 same ../beside", "0 .wh...\n0 ../.wh..wh..opq")
	f.Fuzz(func(t *testing.T, lower, upper string) {
		top := t.TempDir()
		dir, beside := filepath.Join(top, "image"), filepath.Join(top, "beside")
		if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(beside, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		_, _ = applyLayer(dir, layerOf(lower)), applyLayer(dir, layerOf(upper)) // either may be refused
		entries, _ := os.ReadDir(top)
		var stat unix.Stat_t
		if err := unix.Lstat(beside, &stat); err != nil || len(entries) != 2 || stat.Nlink != 1 || stat.Mode != unix.S_IFREG|0o600 {
			t.Errorf("the folder above has %v, and its file is %+v (%v)", entries, stat, err)
		}
	})
}
