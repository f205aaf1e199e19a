package remote

import (
	"context"
	"os/exec"
	"slices"
	"strings"
)

// IsLocal reports whether a repository's URL names a folder on this machine.
func IsLocal(url string) bool {
	_, local := cutPrefixFold(url, "file://")
	return local
}

// MayBeCloneOf reports whether the working copy at top can stand for the repository at a URL.
// Only the repository's name is compared, since a fork or a mirror keeps that and
// nothing else. A folder with no remotes may be a copy of anything.
func (f *Fetcher) MayBeCloneOf(ctx context.Context, top, url string) bool {
	names, _ := f.remoteNames.Do(top, func() ([]string, error) {
		command := exec.CommandContext(ctx, "git", "--git-dir=.git", "config", "--local", "--get-regexp", `^remote\..*\.url$`)
		command.Dir = top
		command.Env = slices.DeleteFunc(command.Environ(), namesAnotherRepository)
		listing, err := command.Output()
		var names []string
		for line := range strings.Lines(string(listing)) {
			names = append(names, repositoryName(line))
		}
		return names, err
	})
	return len(names) == 0 || slices.Contains(names, repositoryName(url))
}

func repositoryName(url string) string {
	url = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(strings.ToLower(url), "/\r\n"), ".git"), "/")
	return url[strings.LastIndexAny(url, `/\: `)+1:]
}
