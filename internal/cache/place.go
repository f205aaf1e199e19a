package cache

import "path/filepath"

// Place returns a folder for a kind of entry that the caller keeps by itself, such as
// files that only another user may read. It may not exist yet, and is "" if nothing is kept.
func (c *Cache) Place(kind string) string {
	if !c.enabled() {
		return ""
	}
	return filepath.Join(c.dir, layout, kind)
}
