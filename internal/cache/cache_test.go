package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(dir string) error {
	return os.WriteFile(filepath.Join(dir, "file"), []byte("content"), 0o600)
}

func requireFilled(t *testing.T, c *Cache) string {
	t.Helper()
	dir, err := c.Dir("kind", "key", fill)
	text, _ := os.ReadFile(filepath.Join(dir, "file"))
	entries, _ := os.ReadDir(dir)
	if err != nil || string(text) != "content" || len(entries) != 1 {
		t.Errorf("got %q among %d files, %v", text, len(entries), err)
	}
	return dir
}

func TestDamagedFileIsAMiss(t *testing.T) {
	c := New(t.TempDir())
	c.Put("kind", "key", []byte("value"))
	if got, ok := c.Get("kind", "key"); !ok || string(got) != "value" {
		t.Fatalf("got %q, %v", got, ok)
	}
	stored, err := os.ReadFile(c.path("kind", "key"))
	must(t, err)
	for i := range stored {
		flipped := []byte(string(stored))
		flipped[i] ^= 1
		for _, damaged := range [][]byte{stored[:i], flipped} {
			must(t, os.WriteFile(c.path("kind", "key"), damaged, 0o600))
			if got, ok := c.Get("kind", "key"); ok {
				t.Errorf("%q gave %q", damaged, got)
			}
		}
	}
	must(t, os.WriteFile(c.path("kind", "other"), stored, 0o600))
	if _, ok := c.Get("kind", "other"); ok {
		t.Error("an entry under another's name was a hit")
	}
}

func TestDamagedFolderIsMadeAgain(t *testing.T) {
	for name, damage := range map[string]func(file string) error{
		"changed": func(file string) error { return os.WriteFile(file, []byte("Content"), 0o600) },
		"removed": os.Remove,
		"added":   func(file string) error { return os.WriteFile(file+"2", nil, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t.TempDir())
			defer c.Close()
			must(t, damage(filepath.Join(requireFilled(t, c), "file")))
			requireFilled(t, c)
			requireFilled(t, c)
			if !isIntact(c.path("kind", "key"), "key") {
				t.Error("the entry was not stored again")
			}
		})
	}
}

func TestUnusableCacheLosesOnlyTime(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(notAFolder, nil, 0o600))
	for _, c := range []*Cache{New(""), New(notAFolder)} {
		c.Put("kind", "key", []byte("value"))
		if _, ok := c.Get("kind", "key"); ok {
			t.Error("a hit")
		}
		dir := requireFilled(t, c)
		must(t, c.Close())
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Close left %s", dir)
		}
	}
}

func TestFailedFillLeavesNothing(t *testing.T) {
	c := New(t.TempDir())
	_, err := c.Dir("kind", "key", func(dir string) error { return errors.Join(fill(dir), fs.ErrClosed) })
	left, _ := os.ReadDir(filepath.Dir(c.path("kind", "key")))
	if !errors.Is(err, fs.ErrClosed) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestManyWriters(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 32 {
		writers.Go(func() {
			c := New(dir)
			c.Put("files", "key", []byte("value"))
			if got, _ := c.Get("files", "key"); string(got) != "value" {
				t.Errorf("got %q", got)
			}
			requireFilled(t, c)
		})
	}
	writers.Wait()
	if entries, _ := filepath.Glob(filepath.Join(dir, layout, "*", "*")); len(entries) != 2 {
		t.Errorf("the cache holds %v", entries)
	}
}

func TestAbandonedEntriesAreSwept(t *testing.T) {
	c := New(t.TempDir())
	parent := filepath.Dir(c.path("kind", "key"))
	abandoned, active, entry := filepath.Join(parent, ".landfall-old"), filepath.Join(parent, ".landfall-new"), c.path("kind", "old")
	for _, dir := range []string{abandoned, active, entry} {
		must(t, os.MkdirAll(dir, 0o700))
	}
	lastWeek := time.Now().AddDate(0, 0, -7)
	must(t, errors.Join(os.Chtimes(abandoned, lastWeek, lastWeek), os.Chtimes(entry, lastWeek, lastWeek)))
	requireFilled(t, c)
	for dir, wanted := range map[string]bool{abandoned: false, active: true, entry: true} {
		if _, err := os.Stat(dir); (err == nil) != wanted {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

func TestAFullCacheLosesOnlyTime(t *testing.T) {
	home := t.TempDir()
	c := New(home)
	dir, err := c.Dir("kind", "key", func(dir string) error {
		if strings.HasPrefix(dir, home) {
			return &fs.PathError{Op: "write", Path: dir, Err: syscall.ENOSPC}
		}
		return fill(dir)
	})
	must(t, err)
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		t.Errorf("%s is empty", dir)
	}
	must(t, c.Close())
}

func TestAnEntryThatIsALinkIsNotWrittenThrough(t *testing.T) {
	c, other := New(t.TempDir()), filepath.Join(t.TempDir(), "other")
	must(t, errors.Join(os.WriteFile(other, []byte("kept"), 0o600), c.prepare("kind"), os.Symlink(other, c.path("kind", "key"))))
	c.Put("kind", "key", []byte("value"))
	text, _ := os.ReadFile(other)
	if got, _ := c.Get("kind", "key"); string(got) != "value" || string(text) != "kept" {
		t.Errorf("the entry holds %q, and the other file %q", got, text)
	}
}
