package atomicfile

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// Temp is a private file, in a folder of its own, for a program that needs a path.
type Temp struct {
	Path    string
	release func()
}

// NewTemp writes the file, in a folder under parent whose name starts with prefix. It first calls
// RemoveAbandoned.
func NewTemp(parent, prefix, name string, data []byte) (*Temp, error) {
	RemoveAbandoned(parent, prefix)
	dir := filepath.Join(parent, prefix+rand.Text())
	if err := os.Mkdir(dir, private); err != nil {
		return nil, err
	}
	temp := &Temp{Path: filepath.Join(dir, name), release: hold(dir)}
	if err := os.WriteFile(temp.Path, data, 0o600); err != nil {
		return nil, errors.Join(err, temp.Remove())
	}
	return temp, nil
}

// Remove removes the file, and whatever the program has put beside it.
func (t *Temp) Remove() error {
	t.release()
	return os.RemoveAll(filepath.Dir(t.Path))
}

// RemoveAbandoned removes, as far as it can, the Temps of processes that were killed.
func RemoveAbandoned(parent, prefix string) {
	for _, entry := range madeUpIn(parent, prefix) {
		dir := filepath.Join(parent, entry.Name())
		if !entry.IsDir() {
			continue
		}
		// An empty folder may be so new that its maker does not hold it yet.
		if inside, _ := os.ReadDir(dir); len(inside) > 0 && !isHeld(dir) {
			_ = os.RemoveAll(dir)
		}
	}
}
