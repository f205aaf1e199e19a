package kernel

import (
	"fmt"
	"sync"
)

// Errno names the error of a system call.
type Errno string

// The errors that the model gives.
const (
	EPERM     Errno = "EPERM"
	EACCES    Errno = "EACCES"
	EROFS     Errno = "EROFS"
	ENOENT    Errno = "ENOENT"
	EEXIST    Errno = "EEXIST"
	ENOTDIR   Errno = "ENOTDIR"
	EISDIR    Errno = "EISDIR"
	ENOTEMPTY Errno = "ENOTEMPTY"
	EBUSY     Errno = "EBUSY"
	EXDEV     Errno = "EXDEV"
	EINVAL    Errno = "EINVAL"
	ELOOP     Errno = "ELOOP"
	ENOEXEC   Errno = "ENOEXEC"
	EIO       Errno = "EIO" // the image could not be read: see FS.Err
)

var errorTexts = sync.OnceValue(func() map[Errno]string {
	return map[Errno]string{
		EPERM: "Operation not permitted", EACCES: "Permission denied", EROFS: "Read-only file system",
		ENOENT: "No such file or directory", EEXIST: "File exists", ENOTDIR: "Not a directory",
		EISDIR: "Is a directory", ENOTEMPTY: "Directory not empty", EBUSY: "Device or resource busy",
		EXDEV: "Invalid cross-device link", EINVAL: "Invalid argument", ELOOP: "Too many levels of symbolic links",
		ENOEXEC: "Exec format error", EIO: "Input/output error",
	}
})

// Text returns the words of strerror(3).
func (e Errno) Text() string { return errorTexts()[e] }

// Access is a set of the permissions read, write and execute (search, for a folder).
type Access uint32

// The permissions, with the values that they have in a mode.
const (
	Execute Access = 1 << iota
	Write
	Read
)

// A Denial is a failed call. Calls return nil for success.
type Denial struct {
	Errno Errno
	// Path is the absolute path that the call was about. Links are resolved as far as the lookup got.
	Path string
	// Blocker is the entry whose owner, mode or mount decided it. For ENOENT it
	// is the last folder that exists. It is zero for calls that take no path.
	Blocker Info
	Wanted  Access // what the mode of Blocker did not give, for EACCES
	Needs   Caps   // what would get the call past this check; empty if no capability can
	// Unknown is set where the outcome rests on a guess, and names what is not known.
	Unknown string
}

// Refused reports whether the call lacked a permission, as opposed to making no sense.
func (d *Denial) Refused() bool {
	return d != nil && (d.Errno == EPERM || d.Errno == EACCES || d.Errno == EROFS)
}

// Is reports whether the call failed, and with that error.
func (d *Denial) Is(errno Errno) bool {
	return d != nil && d.Errno == errno
}

func (d *Denial) String() string {
	if d.Path == "" {
		return d.Errno.Text()
	}
	return fmt.Sprintf("%s: %s", d.Path, d.Errno.Text())
}
