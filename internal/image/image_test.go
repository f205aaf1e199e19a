package image_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"landfall/internal/cache"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/testenv"
)

type (
	file  = imagetest.File
	layer = []imagetest.File
)

const reference = "localhost/test:1"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// passes counts how often a layer is read.
type passes struct{ atomic.Int32 }

func (p *passes) start(string, int64) image.Progress {
	p.Int32.Add(1)
	return p
}
func (p *passes) Add(int) {}
func (p *passes) Done()   {}

func layoutOf(t testing.TB, layers ...layer) string {
	return imagetest.Layout(t, map[string]v1.Image{reference: imagetest.New(t, image.Config{User: "app"}, layers...)})
}

func open(t testing.TB, options image.Options) *image.Image {
	t.Helper()
	img, err := must(image.NewStore(options)).Get(t.Context(), reference)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func read(t testing.TB, img *image.Image, name string) string {
	t.Helper()
	return string(must(must(img.Lstat(t.Context(), name)).Read(t.Context())))
}

// tree describes everything below dir, one word an entry.
func tree(t testing.TB, img *image.Image, dir string) (words []string) {
	for _, base := range must(img.List(t.Context(), dir)) {
		name := path.Join(dir, base)
		switch entry := must(img.Lstat(t.Context(), name)); {
		case entry == nil:
		case entry.Kind == image.Dir:
			words = append(append(words, fmt.Sprintf("%s/%d:%o", name, entry.UID, entry.Mode)), tree(t, img, name)...)
		case entry.Kind == image.Symlink:
			words = append(words, name+"->"+entry.Link)
		default:
			words = append(words, name+"="+read(t, img, name))
		}
	}
	return words
}

func TestLayersCombineAsAnOverlay(t *testing.T) {
	base := layer{{Name: "a/", UID: 7, Mode: 0o700}, {Name: "a/x", Text: "1"}, {Name: "a/b/y", Text: "2"}}
	for title, test := range map[string]struct {
		upper []layer
		want  string
	}{
		"a parent that is only implied keeps its owner": {[]layer{{{Name: "./a/x", Text: "3"}}}, "/a/7:700 /a/b/0:755 /a/b/y=2 /a/x=3"},
		"whiteout":                   {[]layer{{{Name: "a/.wh.b"}}}, "/a/7:700 /a/x=1"},
		"opaque folder":              {[]layer{{{Name: "a/z", Text: "4"}, {Name: "a/.wh..wh..opq"}, {Name: "a/"}}}, "/a/0:755 /a/z=4"},
		"opaque root":                {[]layer{{{Name: ".wh..wh..opq"}, {Name: "z"}}}, "/z="},
		"removed, then made again":   {[]layer{{{Name: ".wh.a"}}, {{Name: "a/z"}}}, "/a/0:755 /a/z="},
		"both in one layer":          {[]layer{{{Name: ".wh.a"}, {Name: "a/"}, {Name: "a/z"}}}, "/a/0:755 /a/z="},
		"a link replaces a folder":   {[]layer{{{Name: "a", Link: "/etc"}}}, "/a->/etc"},
		"a folder replaces the link": {[]layer{{{Name: "a", Link: "/etc"}}, {{Name: "a/"}}}, "/a/0:755"},
		"written through a link":     {[]layer{{{Name: "l", Link: "a/b"}, {Name: "l/z", Text: "6"}}}, "/a/7:700 /a/b/0:755 /a/b/y=2 /a/b/z=6 /a/x=1 /l->a/b"},
		"hard links":                 {[]layer{{{Name: "h", HardLink: "a/x"}, {Name: "i", Text: "5"}, {Name: "j", HardLink: "./i"}}, {{Name: ".wh.a"}}}, "/h=1 /i=5 /j=5"},
	} {
		img := open(t, image.Options{Paths: []string{layoutOf(t, append([]layer{base}, test.upper...)...)}})
		if got := strings.Join(tree(t, img, "/"), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", title, got, test.want)
		}
	}
}

func TestEntryKeepsOwnerModeAndCapabilities(t *testing.T) {
	caps := image.FileCaps{Permitted: 1<<10 | 1<<39, Inheritable: 2, Effective: true}
	img := open(t, image.Options{Paths: []string{layoutOf(t, layer{{Name: "ping", Text: imagetest.ELF, Mode: 0o4750, UID: 1000680000, GID: 5, Caps: caps}})}})
	got := must(img.Lstat(t.Context(), "/ping"))
	if got.Caps != caps || got.Mode != 0o4750 || got.UID != 1000680000 || got.GID != 5 || got.Format != image.ELF {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyNeededLayersAreReadAndOnlyOnce(t *testing.T) {
	filler := layer{{Name: "lib.js", Text: "code"}}
	for i := range 10 { // more than a stage holds in memory
		filler = append(filler, file{Name: fmt.Sprint("etc/big", i), Text: strings.Repeat(fmt.Sprint(i%10), 500_000)})
	}
	dir, shared := layoutOf(t, filler, layer{{Name: "etc/"}, {Name: "etc/passwd", Text: "root"}}), t.TempDir()
	for _, step := range []struct {
		name, start string
		want        int32
	}{{"/etc/passwd", "root", 1}, {"/etc/passwd", "root", 0}, {"/etc/big1", "111", 1}, {"/etc/big9", "999", 0}, {"/lib.js", "code", 1}, {"/lib.js", "code", 0}} {
		var counted passes
		text := read(t, open(t, image.Options{Paths: []string{dir}, Cache: cache.New(shared), Progress: counted.start}), step.name)
		if !strings.HasPrefix(text, step.start) || counted.Load() != step.want {
			t.Errorf("%s: %.8q after %d passes, want %d", step.name, text, counted.Load(), step.want)
		}
	}
}

func TestWithoutAUsableCacheALayerIsNotReadForEachFile(t *testing.T) {
	files := layer{{Name: "lib.js", Text: "not kept"}}
	for i := range 40 { // more than a store holds in memory
		files = append(files, file{Name: fmt.Sprint("etc/", i), Text: strings.Repeat(fmt.Sprint(i%10), 1_000_000)})
	}
	dir, blocked, full := layoutOf(t, files), filepath.Join(t.TempDir(), "file"), t.TempDir()
	must(0, os.WriteFile(blocked, nil, 0o600))
	must(0, os.Mkdir(full+"/v1", 0o700))
	must(0, os.WriteFile(full+"/v1/layer-files-2", nil, 0o600))
	for title, test := range map[string]struct {
		cache, temporary string
		passes           int32 // one is for the file that is not kept
	}{
		"no cache":                      {"", t.TempDir(), 2},
		"nowhere to write":              {blocked, blocked, 2},
		"a cache that takes only index": {full, t.TempDir(), 3},
	} {
		t.Setenv("TMPDIR", test.temporary)
		var counted passes
		img := open(t, image.Options{Paths: []string{dir}, Cache: cache.New(test.cache), Progress: counted.start})
		for _, want := range slices.Concat(files, files) {
			if read(t, img, "/"+want.Name) != want.Text || counted.Load() > test.passes {
				t.Fatalf("%s: %s is wrong, or took %d passes", title, want.Name, counted.Load())
			}
		}
	}
}

func TestALayoutCannotLinkOutOfItself(t *testing.T) {
	dir := layoutOf(t, layer{{Name: "x"}})
	blob, outside := layerFile(t, dir), filepath.Join(t.TempDir(), "blob")
	must(0, os.Rename(blob, outside))
	if err := os.Symlink(outside, blob); err != nil {
		t.Skip(err)
	}
	if _, err := open(t, image.Options{Paths: []string{dir}}).Lstat(t.Context(), "/x"); err == nil || !strings.Contains(err.Error(), "escapes") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedCacheIsRepaired(t *testing.T) {
	shared := t.TempDir()
	options := image.Options{Paths: []string{layoutOf(t, layer{{Name: "run.sh", Text: "#!/bin/sh"}})}, Cache: cache.New(shared)}
	read(t, open(t, options), "/run.sh")
	for _, stored := range must(filepath.Glob(shared + "/*/layer-files*/*")) {
		must(0, os.WriteFile(stored, []byte("scribble"), 0o600))
	}
	for _, want := range []int32{1, 0} {
		var counted passes
		options.Progress = counted.start
		if got := read(t, open(t, options), "/run.sh"); got != "#!/bin/sh" || counted.Load() != want {
			t.Errorf("got %q after %d passes, want %d", got, counted.Load(), want)
		}
	}
}

func TestBadLayersAreNamedAndNeverCached(t *testing.T) {
	honest := layer{{Name: "etc/passwd", Text: strings.Repeat("honest\n", 1000)}}
	forged := must(os.ReadFile(layerFile(t, layoutOf(t, layer{{Name: "etc/passwd", Text: "forged"}}))))
	for want, damage := range map[string]func([]byte) []byte{
		"truncated":                 func(b []byte) []byte { return b[:len(b)/2] },
		"corrupt":                   func(b []byte) []byte { b[len(b)/2]++; return b },
		"does not match its digest": func([]byte) []byte { return forged },
	} {
		dir, shared := layoutOf(t, honest), t.TempDir()
		blob := layerFile(t, dir)
		must(0, os.WriteFile(blob, damage(must(os.ReadFile(blob))), 0o600))
		_, err := open(t, image.Options{Paths: []string{dir}, Cache: cache.New(shared)}).Lstat(t.Context(), "/etc")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if stored := must(filepath.Glob(shared + "/*/layer-*/*")); len(stored) > 0 {
			t.Errorf("%s: cached %v", want, stored)
		}
	}
	for _, escape := range []file{{Name: "../../etc/x"}, {Name: "x", HardLink: "../etc/shadow"}} {
		_, err := open(t, image.Options{Paths: []string{layoutOf(t, layer{escape})}}).Lstat(t.Context(), "/x")
		if err == nil || !strings.Contains(err.Error(), "leaves the root") {
			t.Errorf("%+v: got %v", escape, err)
		}
	}
}

func layerFile(t *testing.T, dir string) string {
	digest := open(t, image.Options{Paths: []string{dir}}).Layers[0].Digest
	return filepath.Join(dir, "blobs", strings.Replace(digest, ":", "/", 1))
}

func TestArchivesAndCompressions(t *testing.T) {
	files := layer{{Name: "x", Text: "1"}}
	plain := imagetest.Tar(t, files...)
	with := func(l v1.Layer) v1.Image { return must(mutate.AppendLayers(imagetest.New(t, image.Config{}), l)) }
	zstd := must(tarball.LayerFromReader(bytes.NewReader(plain), tarball.WithCompression(compression.ZStd))) //nolint:staticcheck // the shortest way
	skipping := append([]byte("\x5a\x2a\x4d\x18\x01\x00\x00\x00x"), must(io.ReadAll(must(zstd.Compressed())))...)
	saved, packed := filepath.Join(t.TempDir(), "saved.tar"), filepath.Join(t.TempDir(), "layout.tar")
	must(0, tarball.WriteToFile(saved, must(name.ParseReference(reference)), imagetest.New(t, image.Config{}, files)))
	must(0, exec.CommandContext(t.Context(), testenv.Tool(t, "tar"), "-cf", packed, "-C", layoutOf(t, files), ".").Run())
	for title, location := range map[string]string{
		"zstd":           imagetest.Layout(t, map[string]v1.Image{reference: with(zstd)}),
		"skippable zstd": imagetest.Layout(t, map[string]v1.Image{reference: with(static.NewLayer(skipping, types.OCILayerZStd))}),
		"uncompressed":   imagetest.Layout(t, map[string]v1.Image{reference: with(static.NewLayer(plain, types.OCIUncompressedLayer))}),
		"bare tag":       imagetest.Layout(t, map[string]v1.Image{"1": with(zstd)}),
		"docker archive": saved,
		"OCI archive":    packed,
	} {
		if got := read(t, open(t, image.Options{Paths: []string{location}, Offline: true}), "/x"); got != "1" {
			t.Errorf("%s: got %q", title, got)
		}
	}
}

func TestLocalNames(t *testing.T) {
	img := imagetest.New(t, image.Config{})
	store := must(image.NewStore(image.Options{Offline: true, Paths: []string{imagetest.Layout(t, map[string]v1.Image{"docker.io/library/nginx:latest": img, "v2": img})}}))
	for asked, want := range map[string]error{
		"nginx": nil, "library/nginx:latest": nil, "localhost/any:v2": nil, "other:1@" + must(img.Digest()).String(): nil,
		"nginx:1": image.ErrOffline, "quay.io/any:v2": image.ErrOffline, "Not An Image": image.ErrInvalidName,
	} {
		if _, err := store.Get(t.Context(), asked); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", asked, err, want)
		}
	}
}

func TestBadOptions(t *testing.T) {
	text := filepath.Join(t.TempDir(), "notes.txt")
	must(0, os.WriteFile(text, bytes.Repeat([]byte("text"), 300), 0o600))
	for want, options := range map[string]image.Options{
		"no such file": {Paths: []string{text + "x"}}, "not a whole tar": {Paths: []string{text}},
		"no index.json": {Paths: []string{t.TempDir()}}, "OS/ARCH": {Platform: "arm64"},
	} {
		if _, err := image.NewStore(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzLayer checks that any archive is either refused or gives a tree that can be walked and read.
func TestAHardLinksHeaderHoldsForBothNames(t *testing.T) {
	img := open(t, image.Options{Paths: []string{layoutOf(t, layer{{Name: "a", Text: "x"}, {Name: "b", HardLink: "a", Mode: 0o755}})}})
	for _, name := range []string{"/a", "/b"} {
		if mode := must(img.Lstat(t.Context(), name)).Mode; mode != 0o755 {
			t.Errorf("%s has mode %o", name, mode)
		}
	}
}

func FuzzLayer(f *testing.F) {
	f.Add(imagetest.Tar(f, file{Name: "a/b", Text: "#!x"}, file{Name: "c", HardLink: "a/b"}))
	f.Fuzz(func(t *testing.T, archive []byte) { walkIfSound(t, image.FromBlobs(archive)) })
}

// FuzzOverlay does the same for sound archives with any entries, which FuzzLayer's changes seldom give:
// a header has a checksum. A line is a layer, and a word is NAME, FOLDER/, LINK>TARGET or HARDLINK=TARGET.
func FuzzOverlay(f *testing.F) {
	f.Add("a/b a/.wh..wh..opq c=a/b .wh.d\nd>a d/e a/ f=c")
	f.Add("a/.wh.. .wh. a/b/.wh... c=/ d=a\nl>l l/x m>../.. m/y")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 300 || strings.ContainsAny(text, "\x00") {
			t.Skip()
		}
		var blobs [][]byte
		for line := range strings.Lines(text) {
			var files layer
			for word := range strings.FieldsSeq(line) {
				var entry file
				word, entry.Link, _ = strings.Cut(word, ">")
				entry.Name, entry.HardLink, _ = strings.Cut(word, "=")
				if entry.Link+entry.HardLink == "" && !strings.HasSuffix(entry.Name, "/") {
					entry.Text = word
				}
				files = append(files, entry)
			}
			blobs = append(blobs, imagetest.Tar(t, files...))
		}
		walkIfSound(t, image.FromBlobs(blobs...))
	})
}

func walkIfSound(t *testing.T, img *image.Image) {
	for _, layer := range img.Layers {
		if _, err := (&image.Image{Layers: []*image.Layer{layer}}).List(t.Context(), "/"); err != nil {
			return
		}
	}
	tree(t, img, "/")
}
