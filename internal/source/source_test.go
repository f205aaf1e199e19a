package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/testenv"
)

func sample(t *testing.T) string {
	t.Helper()
	return filepath.Join(testenv.Write(t, Resolved(t.TempDir()), map[string]string{
		"outside.yaml": "a: outside", "repo/a.yaml": "a: 1", "repo/a/b.yaml": "b: 1", "repo/a/deep/ü c.yaml": "c: 1", "repo/empty": "",
		"repo/file": "-> a.yaml", "repo/folder": "-> a/deep", "repo/chain": "-> ./file", "repo/up": "-> folder/../b.yaml",
		"repo/out": "-> ../outside.yaml", "repo/nowhere": "-> gone", "repo/loop": "-> loop", "repo/slash": "-> a/",
	}), "repo")
}

// text returns what a path holds, or "!".
func text(files *FS, path string) string {
	file, err := files.Read(path)
	if err != nil {
		return "!"
	}
	return string(file.Text)
}

// view returns all that can be seen under a folder.
func view(t *testing.T, files *FS, dir string) (seen []string) {
	t.Helper()
	err := files.Walk(dir, func(entry Entry) error {
		target, err := files.Resolve(entry.Path)
		seen = append(seen, fmt.Sprint(entry, target, err != nil, text(files, entry.Path)))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return seen
}

func commitAll(t *testing.T, dir string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	var id string
	for _, args := range []string{"init -q", "add -A", "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm a", "rev-parse HEAD"} {
		var err error
		id, err = git(t.Context(), dir, strings.Fields(args)...)
		if err != nil {
			t.Fatal(err)
		}
	}
	return id
}

func atCommit(t *testing.T, dir, id string, kept ...string) *FS {
	t.Helper()
	files, done, err := Disk(nil).AtCommit(t.Context(), dir, id, kept...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(done)
	return files
}

func TestLinksLeadWhereTheSystemsDo(t *testing.T) {
	dir, files := sample(t), Disk(nil)
	for name, want := range map[string]string{
		"chain": "a: 1", "folder/ü c.yaml": "c: 1", "up": "b: 1", "out": "a: outside", "empty": "",
		"nowhere": "!", "loop": "!", "a": "!", "a.yaml/below": "!",
	} {
		if got := text(files, filepath.Join(dir, name)); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if _, err := files.Resolve(filepath.Join(dir, "nowhere")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a link to nothing gives %v", err)
	}
	if !files.HasRead(filepath.Join(dir, "a.yaml")) || files.HasRead(filepath.Join(dir, "chain")) {
		t.Error("a file counts as read under its own name alone")
	}
}

func TestAFileStaysAsItWasFirstRead(t *testing.T) {
	dir, files := sample(t), Disk(nil)
	before := view(t, files, dir)
	testenv.Write(t, dir, map[string]string{"a.yaml": "a: 2", "new": ""})
	if diff := cmp.Diff(before, view(t, files, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestEditsLookLikeWrittenFiles(t *testing.T) {
	dir, disk := sample(t), Disk(nil)
	before := view(t, disk, dir)
	changed, added := filepath.Join(dir, "a.yaml"), filepath.Join(dir, "a", "c.yaml")
	edited := disk.WithEdits(map[string][]byte{changed: []byte("a: 2"), added: []byte("new")})
	got := view(t, edited, dir)
	if diff := cmp.Diff(before, view(t, disk, dir)); diff != "" {
		t.Errorf("the edits show without them: %s", diff)
	}
	testenv.Write(t, dir, map[string]string{"a.yaml": "a: 2", "a/c.yaml": "new"})
	if diff := cmp.Diff(view(t, Disk(nil), dir), got); diff != "" {
		t.Error(diff)
	}
	next := disk.WithEdits(map[string][]byte{changed: []byte("a: 2")})
	if differing := next.Changed(edited); !slices.Equal(differing, []string{added}) {
		t.Errorf("changed: %v", differing)
	}
}

func TestACommitLooksAsTheDiskDid(t *testing.T) {
	dir := sample(t)
	id := commitAll(t, dir)
	before := view(t, Disk(nil), dir)
	if err := os.RemoveAll(filepath.Join(dir, "a")); err != nil {
		t.Fatal(err)
	}
	testenv.Write(t, dir, map[string]string{"a.yaml": "a: 2", "new.yaml": "", "var/cache/chart": "kept"})
	files := atCommit(t, dir, id, filepath.Join(dir, "var", "cache"))
	if diff := cmp.Diff(before, view(t, files, dir)); diff != "" {
		t.Error(diff)
	}
	if top, found := files.Repository(filepath.Join(dir, "a", "deep")); top != dir || !found || !files.IsCommit() {
		t.Errorf("its repository is %s", top)
	}
	if text(files, filepath.Join(dir, "var", "cache", "chart")) != "kept" || files.Exists(filepath.Join(dir, "new.yaml")) {
		t.Error("only the kept folder is to be the disk's")
	}
}

func TestForkPoint(t *testing.T) {
	dir := sample(t)
	first := commitAll(t, dir)
	later := commitAll(t, testenv.Write(t, dir, map[string]string{"later": ""}))
	if _, err := git(t.Context(), dir, "checkout", "-q", first); err != nil {
		t.Fatal(err)
	}
	if got, err := ForkPoint(t.Context(), dir, later); got != first {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := ForkPoint(t.Context(), dir, "--all"); err == nil || !strings.Contains(err.Error(), "cannot find the commit") {
		t.Errorf("an option as the ref gives %v", err)
	}
}

func TestCopiesHaveTheirOwnPositions(t *testing.T) {
	dir, files := testenv.Write(t, Resolved(t.TempDir()), map[string]string{"a": "k: v", "b": "k: v", "c": "k: [", "d": "k: ["}), Disk(nil)
	for _, name := range []string{"a", "b", "c", "d"} {
		file, err := files.Open(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		documents, err := file.Documents()
		place := fmt.Sprint(err)
		if err == nil {
			place = documents[0].Get("k").At.File()
		}
		if !strings.Contains(place, filepath.Join(dir, name)) {
			t.Errorf("%s is placed at %s", name, place)
		}
	}
}

func TestWithin(t *testing.T) {
	for paths, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true, {"/a", "/ab"}: false, {"/a/b", "/a"}: false, {"", "/a"}: false, {"/a", ""}: false,
	} {
		if Within(paths[0], paths[1]) != want {
			t.Errorf("%q: want %v", paths, want)
		}
	}
}
