package cache

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A folder entry holds the caller's files in treeName and their checksum in sumName.
const (
	treeName = "tree"
	sumName  = "sum"
)

// LookupDir returns the folder stored under kind and key, if it is there and
// intact. It reads every file to know that, so call it once a run for each key.
// The caller must not change the folder.
func (c *Cache) LookupDir(kind, key string) (string, bool) {
	if !c.enabled() {
		return "", false
	}
	entry := c.path(kind, key)
	stored, err := os.ReadFile(filepath.Join(entry, sumName))
	if err != nil {
		return "", false
	}
	tree := filepath.Join(entry, treeName)
	if sum, err := treeSum(key, tree); err != nil || sum != string(stored) {
		return "", false
	}
	return tree, true
}

// Dir returns the folder stored under kind and key. On a miss it calls fill with
// an empty folder, and stores the result. Where the cache cannot be written, or fill finds
// it full, the folder is a temporary one that lasts until Close.
func (c *Cache) Dir(kind, key string, fill func(dir string) error) (string, error) {
	if tree, ok := c.LookupDir(kind, key); ok {
		return tree, nil
	}
	partial, inCache, err := c.newPartial(kind, key)
	if err == nil {
		err = fillPartial(partial, fill)
	}
	if inCache && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		if partial, inCache, err = temporaryPartial(); err == nil {
			err = fillPartial(partial, fill)
		}
	}
	if err != nil {
		return "", err
	}
	if inCache {
		if stored, ok := c.commit(kind, key, partial); ok {
			return stored, nil
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scratch = append(c.scratch, partial)
	return filepath.Join(partial, treeName), nil
}

// fillPartial removes the folder if it cannot be filled.
func fillPartial(partial string, fill func(dir string) error) error {
	tree := filepath.Join(partial, treeName)
	err := os.Mkdir(tree, 0o700)
	if err == nil {
		err = fill(tree)
	}
	if err != nil {
		_ = os.RemoveAll(partial)
	}
	return err
}

// newPartial makes the folder that an entry is built in: beside its final place if it can.
func (c *Cache) newPartial(kind, key string) (dir string, inCache bool, err error) {
	if c.enabled() {
		parent := filepath.Dir(c.path(kind, key))
		if os.MkdirAll(parent, 0o700) == nil {
			sweep(parent)
			if dir, err := os.MkdirTemp(parent, partialPattern); err == nil {
				return dir, true, nil
			}
		}
	}
	return temporaryPartial()
}

func temporaryPartial() (dir string, inCache bool, err error) {
	dir, err = os.MkdirTemp("", "landfall-")
	if err != nil {
		return "", false, fmt.Errorf("neither the cache nor the temporary directory can be written: %w", err)
	}
	return dir, false, nil
}

// abandonedAfter is the age at which a partial entry must be that of a process that was killed.
const abandonedAfter = 24 * time.Hour

func sweep(parent string) {
	partials, _ := filepath.Glob(filepath.Join(parent, partialPattern))
	for _, partial := range partials {
		if info, err := os.Lstat(partial); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(partial)
		}
	}
}

// commit moves a finished folder to its place. It leaves partial alone when it fails.
func (c *Cache) commit(kind, key, partial string) (string, bool) {
	sum, err := treeSum(key, filepath.Join(partial, treeName))
	if err != nil || os.WriteFile(filepath.Join(partial, sumName), []byte(sum), 0o600) != nil {
		return "", false
	}
	entry := c.path(kind, key)
	if os.Rename(partial, entry) == nil {
		return filepath.Join(entry, treeName), true
	}
	if tree, ok := c.LookupDir(kind, key); ok { // another process was faster
		_ = os.RemoveAll(partial)
		return tree, true
	}
	// What is there is damaged. This run keeps its own copy, so that two
	// processes that repair at once cannot remove each other's files.
	damaged := partial + "-damaged"
	if os.Rename(entry, damaged) == nil {
		_ = os.RemoveAll(damaged)
	}
	return "", false
}

// treeSum is a checksum of the names, types and contents of everything under root.
func treeSum(key, root string) (string, error) {
	sum := crc32.NewIEEE()
	_, _ = io.WriteString(sum, key)
	buffer := make([]byte, 64<<10)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(sum, "\x00%s\x00%s\x00", path[len(root):], entry.Type())
		switch {
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			_, _ = io.WriteString(sum, target)
			return err
		case entry.Type().IsRegular():
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			// Hiding the file's WriteTo makes the copy use our buffer.
			_, err = io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer)
			return err
		}
		return nil
	})
	return fmt.Sprintf("%08x", sum.Sum32()), err
}
