package source

import (
	"bytes"
	"slices"
)

// Since lists the files that may make something of these files other than of a commit's: those that have been read
// and that the commit has differently or not at all, and those that only the commit has.
func (f *FS) Since(earlier *FS) []string {
	c, isCommit := earlier.store.(*commit)
	if !isCommit {
		return nil
	}
	var paths []string
	f.read.Range(func(key, _ any) bool {
		path := key.(string)
		if c.onDisk(path) {
			return true
		}
		now, _ := f.Read(path) // it has been read
		then, err := earlier.Read(path)
		if err != nil || !bytes.Equal(now.Text, then.Text) {
			paths = append(paths, path)
		}
		return true
	})
	for path, object := range c.objects {
		if !object.mode.IsDir() && !f.HasRead(path) && !f.Exists(path) && earlier.Exists(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
