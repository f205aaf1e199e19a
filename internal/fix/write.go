package fix

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
)

// Write puts the plan's files in place, each one atomically. If one cannot be
// written, those before it are put back.
func (p *Plan) Write() error {
	for _, file := range p.Files {
		if err := file.writable(); err != nil {
			return manifest.Errorf(fileAt(file.Path), "%w", err).WithHint("no file was changed; --diff shows the edits")
		}
	}
	for i, file := range p.Files {
		err := atomicfile.Write(file.Path, file.After)
		if err == nil {
			continue
		}
		for _, written := range slices.Backward(p.Files[:i]) {
			err = errors.Join(err, written.restore())
		}
		return manifest.Errorf(manifest.Position{}, "%w", err).WithHint("--diff shows the edits")
	}
	return nil
}

// writable makes sure that the file is as the plan found it, and not read-only.
func (f File) writable() error {
	current, err := os.ReadFile(f.Path)
	switch {
	case f.Before == nil && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case f.Before == nil || !bytes.Equal(current, f.Before):
		return errors.New("the file changed while fix was at work")
	}
	info, err := os.Stat(f.Path)
	if err == nil && info.Mode()&0o200 == 0 {
		return errors.New("the file is read-only")
	}
	return err
}

func (f File) restore() error {
	if f.Before == nil {
		return os.Remove(f.Path)
	}
	return atomicfile.Write(f.Path, f.Before)
}
