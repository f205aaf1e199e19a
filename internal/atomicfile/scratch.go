package atomicfile

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const scratchPrefix = ".landfall-"

func scratchBeside(path string) string {
	return filepath.Join(filepath.Dir(path), scratchPrefix+rand.Text())
}

// IsScratch reports whether a name is that of a write that is under way, or whose writer was killed.
func IsScratch(name string) bool {
	return strings.HasPrefix(name, scratchPrefix) && filepath.Ext(name) == name
}

// madeUpIn lists a folder's entries that are named by a prefix and rand.Text, as no user's are.
func madeUpIn(dir, prefix string) []fs.DirEntry {
	const shortest, alphabet = 26, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	entries, _ := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		rest, ok := strings.CutPrefix(entry.Name(), prefix)
		return !ok || len(rest) < shortest || strings.Trim(rest, alphabet) != ""
	})
}

// workplaces are the folders in which an update has scratch files, each with the way to release
// it. While a process holds a folder, no other takes those files for abandoned.
type workplaces map[string]func()

// swept has the folders that this process has cleared: a build may write thousands of files to one.
var swept sync.Map

func (w workplaces) enter(dir string) {
	if w[dir] != nil {
		return
	}
	if _, done := swept.LoadOrStore(dir, true); !done {
		removeAbandonedFiles(dir)
	}
	w[dir] = hold(dir)
}

func (w workplaces) leave() {
	for _, release := range w {
		release()
	}
}

// removeAbandonedFiles lists before it asks, so that it spares the files of a writer that comes later.
func removeAbandonedFiles(dir string) {
	found := madeUpIn(dir, scratchPrefix)
	if len(found) == 0 || isHeld(dir) {
		return
	}
	for _, entry := range found {
		if entry.Type().IsRegular() {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // another user's may have to stay
		}
	}
}
