package kernel

import "landfall/internal/image"

// Stat describes what a path leads to.
func (t *Task) Stat(name string) (Info, *Denial) {
	return t.stat(name, true)
}

// Lstat is Stat, but describes a symlink itself.
func (t *Task) Lstat(name string) (Info, *Denial) {
	return t.stat(name, false)
}

func (t *Task) stat(name string, follow bool) (Info, *Denial) {
	found, denial := t.find(name, follow)
	if denial != nil {
		return Info{}, denial
	}
	return found.info(), nil
}

// Access says whether an existing entry could be opened, searched or executed, and changes nothing.
func (t *Task) Access(name string, want Access) *Denial {
	found, denial := t.find(name, true)
	if denial != nil {
		return denial
	}
	return t.mayOpen(found, want)
}

func (t *Task) mayOpen(at *dirEntry, want Access) *Denial {
	if want&Write != 0 && at.node.Kind != image.Special {
		if denial := t.writable(at, at.path); denial != nil {
			return denial
		}
	}
	return t.permits(at, want, at.path)
}

// ReadFile opens a file and returns what it holds. To check the opening alone, use
// Access: a file that is no script or configuration may cost a pass over its layer.
func (t *Task) ReadFile(name string) (Content, *Denial) {
	found, denial := t.find(name, true)
	if denial == nil {
		denial = t.mayOpen(found, Read)
	}
	switch {
	case denial != nil:
		return Content{}, denial
	case found.node.IsDir():
		return Content{}, found.deny(EISDIR, found.path)
	}
	return t.FS.read(found.node)
}

// ReadDir returns the sorted names in a folder. There may be more if its Info has Unlisted set.
func (t *Task) ReadDir(name string) ([]string, *Denial) {
	found, denial := t.findDir(name, Read)
	if denial != nil {
		return nil, denial
	}
	return t.FS.names(found.node)
}

// Chdir changes the working directory.
func (t *Task) Chdir(name string) *Denial {
	found, denial := t.findDir(name, Execute)
	if denial == nil {
		t.Dir = found.path
	}
	return denial
}

func (t *Task) findDir(name string, want Access) (*dirEntry, *Denial) {
	found, denial := t.find(name, true)
	switch {
	case denial != nil:
		return nil, denial
	case !found.node.IsDir():
		return nil, found.deny(ENOTDIR, found.path)
	}
	return found, t.permits(found, want, found.path)
}
