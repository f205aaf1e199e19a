//go:build !unix

package atomicfile

// hold does nothing: a folder cannot be locked here, so its age has to tell.
func hold(string) (release func()) { return func() {} }

func isHeld(dir string) bool { return changedLately(dir) }
