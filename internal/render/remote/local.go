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

// NamesOf returns the names of the repositories that the working copy at top has as remotes.
func (f *Fetcher) NamesOf(ctx context.Context, top string) []string {
	names, _ := f.remoteNames.Do(top, func() ([]string, error) {
		command := exec.CommandContext(ctx, "git", "--git-dir=.git", "config", "--local", "--get-regexp", `^remote\..*\.url$`)
		command.Dir = top
		command.Env = slices.DeleteFunc(command.Environ(), namesAnotherRepository)
		listing, err := command.Output()
		var names []string
		for line := range strings.Lines(string(listing)) {
			names = append(names, NameOf(line))
		}
		return names, err
	})
	return names
}

// NameOf returns the last part of a repository's URL, in lower case and without .git.
func NameOf(url string) string {
	url = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(strings.ToLower(url), "/\r\n"), ".git"), "/")
	return url[strings.LastIndexAny(url, `/\: `)+1:]
}
