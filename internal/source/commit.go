package source

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"landfall/internal/manifest"
)

// The modes of git's tree entries that are no plain files.
const (
	treeMode      = "040000"
	linkMode      = "120000"
	submoduleMode = "160000"
)

// maxLinks is the most links that Linux follows in one path.
const maxLinks = 40

// A commit is a store that has one repository as it was, and the disk around it.
type commit struct {
	top string
	// kept are folders that stay as the disk has them, although they may lie in the repository.
	kept     []string
	objects  map[string]gitObject
	listings map[string][]Entry
	readers  []*blobReader
}

type gitObject struct {
	mode   fs.FileMode
	id     string
	reader *blobReader
}

// AtCommit returns the files with those of a commit in place of the repository at top,
// but for the folders in kept, such as a cache. The caller calls done when it has read all.
func (f *FS) AtCommit(ctx context.Context, top, id string, kept ...string) (files *FS, done func(), err error) {
	c := &commit{top: top, kept: kept, objects: map[string]gitObject{top: {mode: fs.ModeDir}}, listings: map[string][]Entry{}}
	if err := c.add(ctx, top, id); err != nil {
		c.close()
		return nil, nil, err
	}
	for _, entries := range c.listings {
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	return &FS{stored: &stored{store: c, texts: f.texts}}, c.close, nil
}

func (c *commit) close() {
	for _, reader := range c.readers {
		reader.close()
	}
}

func (c *commit) add(ctx context.Context, top, id string) error {
	listing, err := git(ctx, top, "ls-tree", "-r", "-t", "-z", "--full-tree", id)
	if err != nil {
		return err
	}
	reader, err := startBlobReader(ctx, top)
	if err != nil {
		return err
	}
	c.readers = append(c.readers, reader)
	marker := filepath.Join(top, ".git")
	markerType, _ := disk{}.typeOf(marker) // a file in a submodule or a linked work tree
	c.objects[marker] = gitObject{mode: markerType}
	modes := map[string]fs.FileMode{treeMode: fs.ModeDir, submoduleMode: fs.ModeDir, linkMode: fs.ModeSymlink}
	for line := range strings.SplitSeq(listing, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header)
		if len(fields) != 3 || !filepath.IsLocal(name) || filepath.Clean(name) == "." {
			continue
		}
		entry := Entry{filepath.Join(top, name), modes[fields[0]]}
		c.objects[entry.Path] = gitObject{entry.Type, fields[2], reader}
		c.listings[filepath.Dir(entry.Path)] = append(c.listings[filepath.Dir(entry.Path)], entry)
		// Any other folder may hold what a stranger has laid out as a bare repository, whose settings git would obey.
		if fields[0] == submoduleMode && Disk(nil).IsTop(entry.Path) && Resolved(entry.Path) == entry.Path {
			_ = c.add(ctx, entry.Path, fields[2]) // one that lacks its earlier commit stays empty
		}
	}
	return nil
}

// onDisk reports whether the disk, and not the commit, has the say about a path.
func (c *commit) onDisk(path string) bool {
	_, committed := c.objects[path]
	return !Within(c.top, path) || slices.ContainsFunc(c.kept, func(kept string) bool {
		return Within(kept, path) || kept != "" && !committed && Within(path, kept)
	})
}

func (c *commit) typeOf(path string) (fs.FileMode, error) {
	if c.onDisk(path) {
		return disk{}.typeOf(path)
	}
	object, ok := c.objects[path]
	if !ok {
		return 0, syscall.ENOENT
	}
	return object.mode, nil
}

func (c *commit) follow(link string) (string, error) {
	budget := maxLinks
	return c.followWithin(link, &budget)
}

func (c *commit) followWithin(link string, budget *int) (string, error) {
	if c.onDisk(link) {
		return disk{}.follow(link)
	}
	*budget--
	if *budget < 0 {
		return "", syscall.ELOOP
	}
	object := c.objects[link]
	target, err := object.reader.read(link, object.id)
	if err != nil {
		return "", err
	}
	path := filepath.Dir(link)
	if strings.HasPrefix(string(target.Text), "/") {
		path = string(filepath.Separator)
	}
	for name := range strings.SplitSeq(string(target.Text), "/") {
		path = filepath.Join(path, name)
		mode, err := c.typeOf(path)
		if err == nil && mode&fs.ModeSymlink != 0 {
			path, err = c.followWithin(path, budget)
		}
		if err != nil {
			return "", err
		}
	}
	return path, nil
}

func (c *commit) list(dir string) ([]Entry, error) {
	if c.onDisk(dir) {
		return disk{}.list(dir)
	}
	return c.listings[dir], nil
}

func (c *commit) readFile(path string) (*manifest.Source, error) {
	if c.onDisk(path) {
		return disk{}.readFile(path)
	}
	object := c.objects[path]
	if object.reader == nil || !object.mode.IsRegular() {
		return nil, manifest.Errorf(manifest.WholeFile(path), "not a regular file")
	}
	return object.reader.read(path, object.id)
}
