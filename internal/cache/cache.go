// Package cache keeps public inputs (image indexes, charts, remote bases) on
// disk between runs. Nothing decrypted may ever be put in it.
//
// An entry is a file or a folder, named by a kind and a key. Entries appear
// atomically and carry a checksum, so any number of processes can share one
// directory without locks. The cache is only ever a short cut: an entry that is
// damaged is a miss, and a directory that cannot be written loses nothing but time.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"landfall/internal/atomicfile"
	"landfall/internal/once"
)

// layout names the on-disk format. Changing it makes old entries misses.
const layout = "v1"

// A Cache is safe for concurrent use. For Get and Put, nil is a cache that holds nothing.
type Cache struct {
	dir string

	prepared once.Map[string, struct{}] // by kind

	mutex     sync.Mutex
	temporary []string // folders that could not be stored, removed by Close
}

// New returns the cache in dir, which is created when first written.
// With an empty dir nothing is kept between runs.
func New(dir string) *Cache {
	return &Cache{dir: dir}
}

// Folder returns where the cache lies, or "" if it keeps nothing.
func (c *Cache) Folder() string { return c.dir }

// Close removes the folders that Dir made but could not store.
func (c *Cache) Close() error {
	if c == nil {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var errs []error
	for _, dir := range c.temporary {
		errs = append(errs, os.RemoveAll(dir))
	}
	c.temporary = nil
	return errors.Join(errs...)
}

// Get returns what Put stored under kind and key, if it is there and intact.
// The kind is a plain word that becomes a folder name; the key is any text.
func (c *Cache) Get(kind, key string) ([]byte, bool) {
	if !c.enabled() {
		return nil, false
	}
	path := c.path(kind, key)
	stored, err := os.ReadFile(path)
	if err != nil || len(stored) < crc32.Size {
		return nil, false
	}
	end := len(stored) - crc32.Size
	data := stored[:end:end]
	if binary.BigEndian.Uint32(stored[end:]) != fileSum(key, data) {
		return nil, false
	}
	return data, true
}

// Put stores data under kind and key, in place of any earlier value, if it can.
func (c *Cache) Put(kind, key string, data []byte) {
	if !c.enabled() || c.prepare(kind) != nil {
		return
	}
	// The checksum catches what a power cut leaves behind.
	_ = atomicfile.Put(c.path(kind, key), binary.BigEndian.AppendUint32(slices.Clip(data), fileSum(key, data)))
}

// Place returns the folder of a kind of entry, for a caller that keeps the entries by itself, such
// as files that only another user may read. It may not exist yet, and is "" if nothing is kept.
func (c *Cache) Place(kind string) string {
	if !c.enabled() {
		return ""
	}
	return filepath.Join(c.dir, layout, kind)
}

// prepare makes the folder of a kind ready for writing. It is swept once a run, since that lists it.
func (c *Cache) prepare(kind string) error {
	_, err := c.prepared.Do(kind, func() (struct{}, error) {
		atomicfile.Sweep(c.Place(kind))
		return struct{}{}, os.MkdirAll(c.Place(kind), 0o700)
	})
	return err
}

func (c *Cache) enabled() bool {
	return c != nil && c.dir != ""
}

func (c *Cache) path(kind, key string) string {
	name := sha256.Sum256([]byte(key))
	return filepath.Join(c.Place(kind), hex.EncodeToString(name[:]))
}

// fileSum covers the key too, so that an entry under the wrong name is a miss.
func fileSum(key string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, data)
}
