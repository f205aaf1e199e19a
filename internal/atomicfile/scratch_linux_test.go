package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestPrivateDataHasNoNameUntilItIsWhole(t *testing.T) {
	dir := t.TempDir()
	probe := openUnnamed(dir)
	if probe == nil {
		t.Skip("this file system has no unnamed files")
	}
	defer probe.Close()
	path := filepath.Join(dir, "out.yaml")
	for _, text := range []string{"created", "replaced"} {
		before := namesIn(dir)
		d := &draft{Change: Change{Path: path, New: []byte(text)}, allowed: private, folders: workplaces{}}
		if err := d.write(); err != nil || !slices.Equal(namesIn(dir), before) {
			t.Errorf("a kill would leave %v (%v)", namesIn(dir), err)
		}
		err := d.publish()
		d.discard()
		d.folders.leave()
		if now, _ := os.ReadFile(path); err != nil || string(now) != text || len(namesIn(dir)) != 1 {
			t.Errorf("got %q among %v (%v)", now, namesIn(dir), err)
		}
	}
}

func TestTheNextWriteRemovesOnlyWhatWasAbandoned(t *testing.T) {
	for _, writerLives := range []bool{false, true} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out.yaml")
		scratch, users := scratchBeside(path), filepath.Join(dir, ".landfall-notes")
		if writerLives {
			defer hold(dir)()
		}
		if err := errors.Join(os.WriteFile(scratch, nil, 0o600), os.WriteFile(users, nil, 0o600), Write(path, nil)); err != nil {
			t.Fatal(err)
		}
		if names := namesIn(dir); slices.Contains(names, filepath.Base(scratch)) != writerLives || !slices.Contains(names, filepath.Base(users)) {
			t.Errorf("the writer lives: %t; the folder has %v", writerLives, names)
		}
	}
}

func TestATempStaysAsLongAsItsProcess(t *testing.T) {
	parent := t.TempDir()
	live, liveErr := NewTemp(parent, "x-", "a", []byte("a"))
	killed, killedErr := NewTemp(parent, "x-", "b", []byte("b"))
	if err := errors.Join(liveErr, killedErr); err != nil {
		t.Fatal(err)
	}
	killed.release()
	RemoveAbandoned(parent, "x-")
	if names := namesIn(parent); len(names) != 1 || names[0] != filepath.Base(filepath.Dir(live.Path)) {
		t.Errorf("got %v, want the folder of %s", names, live.Path)
	}
	if err := live.Remove(); err != nil || namesIn(parent) != nil {
		t.Errorf("got %v, %v", namesIn(parent), err)
	}
}
