package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// A container has two overlays of its image: its root, and one that copies are mounted from.
const (
	rootLayer = "root"
	copyLayer = "copy"
	upperName = "upper"
	mergeName = "merged"
)

// mountAll makes the root, and returns the mounts for the runtime to put in it.
func (c *running) mountAll() ([]specs.Mount, error) {
	if err := errors.Join(os.Mkdir(c.bundle(), 0o755), c.mountOverlay(rootLayer)); err != nil {
		return nil, err
	}
	if err := syncEntries(c.path(rootLayer), mergeName, c.Made); err != nil {
		return nil, err
	}
	if err := os.Chmod(c.path(rootLayer, mergeName), fileMode(c.RootMode)); err != nil {
		return nil, err
	}
	var mounts []specs.Mount
	for i, mount := range c.Mounts {
		staged := c.bundle("mount-" + strconv.Itoa(i))
		if err := c.stage(mount, staged); err != nil {
			return nil, fmt.Errorf("mounting %s: %w", mount.Path, err)
		}
		options := []string{"bind"}
		if mount.ReadOnly {
			options = append(options, "ro")
		}
		mounts = append(mounts, specs.Mount{Destination: mount.Path, Type: "bind", Source: staged, Options: options})
	}
	return mounts, nil
}

func (c *running) mountOverlay(layer string) error {
	upper, work, merged := c.path(layer, upperName), c.path(layer, "work"), c.path(layer, mergeName)
	if slices.Contains(c.mounted, merged) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o755), os.Mkdir(merged, 0o755)); err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", filepath.Join(imagePath(c.Image), filesName), upper, work)
	if err := unix.Mount("overlay", merged, "overlay", 0, options); err != nil {
		return fmt.Errorf("mounting an overlay in a user namespace, which needs Linux 5.11: %w", err)
	}
	c.mounted = append(c.mounted, merged)
	return nil
}

// stage mounts the source of a mount at a path of our own. Given the source itself, the
// runtime would follow a link that an earlier container left there, out to the machine.
func (c *running) stage(mount Mount, target string) error {
	dir, name := volumeDir(mount.Volume), path.Join(volumeTop, path.Join("/", mount.SubPath))
	if mount.Volume == 0 {
		dir, name = c.path(copyLayer), path.Join(mergeName, mount.Path)
		if err := c.mountOverlay(copyLayer); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if mount.Volume == 0 {
		_ = root.MkdirAll(name, 0o755) // if the image lacks it
	}
	source, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	c.mounted = append(c.mounted, target)
	return bindOpened(source, target)
}
