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

	"landfall/internal/atomicfile"
)

// A folder entry holds the caller's files in treeName and their checksum in sumName.
const (
	treeName = "tree"
	sumName  = "sum"
)

// Dir returns the folder stored under kind and key, which the caller must not change. It reads
// every file to know that the folder is intact, so call it once a run for each key.
//
// On a miss it calls fill with an empty folder, and stores the result. Where the cache cannot be
// written, or fill finds it full, the folder is a temporary one that lasts until Close.
func (c *Cache) Dir(kind, key string, fill func(dir string) error) (string, error) {
	if !c.enabled() {
		return c.temporaryDir(fill)
	}
	entry := c.path(kind, key)
	if _, absent := os.Lstat(entry); absent != nil && c.prepare(kind) == nil {
		if err := store(entry, key, fill); err != nil {
			return "", err
		}
	}
	if _, absent := os.Lstat(entry); absent == nil {
		if isIntact(entry, key) {
			return filepath.Join(entry, treeName), nil
		}
		// The next run stores it again. If this one did, another that is repairing it too could remove it.
		_ = atomicfile.RemoveDir(entry)
	}
	return c.temporaryDir(fill)
}

// store makes an entry if the cache takes it. Its only error is one that fill would meet anywhere.
func store(entry, key string, fill func(dir string) error) error {
	var fillErr error
	_ = atomicfile.MakeDir(entry, func(dir string) error {
		tree := filepath.Join(dir, treeName)
		if err := os.Mkdir(tree, 0o700); err != nil {
			return err
		}
		fillErr = fill(tree)
		if fillErr != nil {
			return fillErr
		}
		sum, err := treeSum(key, tree)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, sumName), []byte(sum), 0o600))
	})
	if errors.Is(fillErr, syscall.ENOSPC) || errors.Is(fillErr, syscall.EDQUOT) {
		return nil
	}
	return fillErr
}

func isIntact(entry, key string) bool {
	stored, err := os.ReadFile(filepath.Join(entry, sumName))
	if err != nil {
		return false
	}
	sum, err := treeSum(key, filepath.Join(entry, treeName))
	return err == nil && sum == string(stored)
}

func (c *Cache) temporaryDir(fill func(dir string) error) (string, error) {
	dir, err := os.MkdirTemp("", "landfall-")
	if err != nil {
		return "", fmt.Errorf("neither the cache nor the temporary directory can be written: %w", err)
	}
	c.mutex.Lock()
	c.temporary = append(c.temporary, dir)
	c.mutex.Unlock()
	return dir, fill(dir)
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
