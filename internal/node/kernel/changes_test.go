package kernel

import (
	"fmt"
	"strings"
	"testing"

	"landfall/internal/image"
)

func emptyVolume() (*Volume, *Task) {
	volume := NewVolume(Attributes{Kind: image.Dir, Mode: 0o777}, Content{})
	return volume, volume.FS().Admin(Written)
}

func listing(volume *Volume) string {
	var out strings.Builder
	volume.Walk(func(name string, entry *Attributes, content Content) {
		fmt.Fprintf(&out, "%s %o %d %s\n", name, entry.Mode, entry.UID, content.Data)
	})
	return out.String()
}

func TestCheckpointUndoesEveryKindOfChange(t *testing.T) {
	volume, task := emptyVolume()
	task.MkdirAll("/a/b", 0o755)
	task.WriteFile("/a/file", Content{Data: []byte("old")})
	want, restore := listing(volume), task.FS.Checkpoint()
	for range 2 {
		task.WriteFile("/a/file", Content{Data: []byte("new")})
		task.Chmod("/", 0o700)
		task.Chown("/a", 5, 5)
		task.Remove("/a/b")
		task.Rename("/a", "/c")
		task.Mkdir("/a", 0o700)
		if listing(volume) == want {
			t.Fatal("nothing was changed")
		}
		restore()
		if listing(volume) != want {
			t.Errorf("got:\n%swant:\n%s", listing(volume), want)
		}
	}
}

func TestSweepVisitsOnlyWhatMayHaveChanged(t *testing.T) {
	volume, task := emptyVolume()
	for i := range 100 {
		task.Mkdir(fmt.Sprint("/", i), 0o755)
	}
	sweep := func(gid int64) (visits int) {
		volume.Sweep("group", gid, func(entry *Attributes) { entry.GID, visits = gid, visits+1 })
		return visits
	}
	sweep(1)
	task.Chown("/7", Keep, 9)
	task.Mkdir("/new", 0o755)
	if visits := sweep(1); visits != 3 {
		t.Errorf("%d visits, want the top and the two entries that changed", visits)
	}
	if info, _ := task.Stat("/7"); info.GID != 1 {
		t.Errorf("a changed entry has gid %d", info.GID)
	}
	if visits := sweep(2); visits != 102 {
		t.Errorf("%d visits with another key, want all 102", visits)
	}
}
