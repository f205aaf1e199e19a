package atomicfile

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openUnnamed returns a file that vanishes with the process, or nil if the folder can have none.
func openUnnamed(dir string) *os.File {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(descriptorPath(file)); err != nil { // without /proc it could get no name
		_ = file.Close()
		return nil
	}
	return file
}

// giveName fails if the path exists.
func giveName(file *os.File, path string) error {
	return os.NewSyscallError("linkat", unix.Linkat(unix.AT_FDCWD, descriptorPath(file), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
}

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
