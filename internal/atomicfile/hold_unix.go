//go:build unix

package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hold marks a folder as in use, with a lock that ends with the process. It never waits: the user's
// own `flock DIR landfall ...` may have the folder, and that keeps it held as well.
func hold(dir string) (release func()) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	return func() { _ = folder.Close() }
}

func isHeld(dir string) bool {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return true
	}
	defer folder.Close()
	err = unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		return false
	}
	return errors.Is(err, unix.EWOULDBLOCK) || changedLately(dir) // NFS cannot lock a folder
}
