package manifest

import (
	"bytes"
	"errors"
)

// ErrLocked is the cause of an error about a file that is sound only once its checkout is unlocked.
var ErrLocked = errors.New("it is encrypted with git-crypt")

// CheckUnlocked refuses a text with git-crypt's header: see clean in https://github.com/AGWA/git-crypt/blob/master/commands.cpp.
func CheckUnlocked(source *Source, text []byte) error {
	if bytes.HasPrefix(text, []byte("\x00GITCRYPT\x00")) {
		return Errorf(WholeFile(source.Name), "%w", ErrLocked).WithHint("run git-crypt unlock")
	}
	return nil
}
