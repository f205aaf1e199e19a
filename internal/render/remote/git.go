package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
)

const defaultGitTimeout = 27 * time.Second

// Checkout returns a folder with the repository's files. The caller must not change it.
func (f *Fetcher) Checkout(ctx context.Context, repository Repository) (string, error) {
	return f.checkouts.Do(repository, func() (string, error) {
		if err := repository.validate(); err != nil {
			return "", err
		}
		commit, err := f.resolve(ctx, repository)
		if err != nil {
			return "", err
		}
		key := fmt.Sprintln(f.Tenant, repository.URL, commit, repository.Submodules)
		dir, err := f.Cache.Dir("git", key, func(dir string) error {
			if f.cannotReach(repository) {
				return NotCached(repository.String())
			}
			return f.clone(ctx, repository, commit, dir)
		})
		if err != nil {
			return "", err
		}
		dir, err = filepath.EvalSymlinks(dir)
		if err == nil {
			f.origins.Store(dir, repository.String())
		}
		return dir, err
	})
}

// GitFile returns the file at a slash-separated path in a repository that the cluster would fetch.
// An empty revision means HEAD. A missing file matches fs.ErrNotExist.
func (f *Fetcher) GitFile(ctx context.Context, url, revision, path string) ([]byte, error) {
	if IsLocal(url) {
		return nil, Unavailable("%s is a folder in the cluster, and is not looked for on this machine", url)
	}
	repository := Repository{URL: url, Ref: revision}
	dir, err := f.Checkout(ctx, repository)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(dir, filepath.FromSlash(strings.TrimPrefix(path, "/")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", repository, err)
	}
	defer file.Close()
	return readLimited(file, path)
}

// validate keeps the URL and the ref from meaning anything else to git: an
// option, a transport helper, a path on this machine or a refspec.
func (r Repository) validate() error {
	host, _, ok := cutHost(r.URL)
	// git takes an address for a path unless a colon comes before the first slash.
	beforePath, _, _ := strings.Cut(r.URL, "/")
	ok = (ok || strings.HasPrefix(r.URL, "git://")) && strings.Contains(beforePath, ":")
	if !ok || strings.Contains(host, "://-") || strings.Contains(host, "@-") || strings.ContainsFunc(r.URL, unicode.IsControl) {
		return fmt.Errorf("%q is not a git URL; use https://, ssh://, file:// or user@host:path", Redacted(r.URL))
	}
	if strings.IndexAny(r.Ref, "-+") == 0 || strings.ContainsAny(r.Ref, " :*?[\\^~") || strings.ContainsFunc(r.Ref, unicode.IsControl) {
		return fmt.Errorf("%q is not a branch, tag or commit", r.Ref)
	}
	return nil
}

func (f *Fetcher) cannotReach(repository Repository) bool {
	return f.Offline && !IsLocal(repository.URL)
}

// resolve returns the id of the object that the repository's ref names.
func (f *Fetcher) resolve(ctx context.Context, repository Repository) (string, error) {
	ref := cmp.Or(repository.Ref, "HEAD")
	if IsCommit(ref) {
		return strings.ToLower(ref), nil
	}
	key := fmt.Sprintln(f.Tenant, repository.URL, ref)
	if f.cannotReach(repository) {
		if id, ok := f.Cache.Get("git-refs", key); ok {
			return string(id), nil
		}
		return "", NotCached(repository.String())
	}
	listing, err := f.git(ctx, repository, "", "ls-remote", "--", repository.URL, ref)
	if err != nil {
		return "", err
	}
	ids := map[string]string{}
	for line := range strings.Lines(listing) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		ids[name] = id
	}
	// The order of gitrevisions(7), which git fetch uses too.
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"} {
		if id := ids[prefix+ref]; IsCommit(id) {
			f.Cache.Put("git-refs", key, []byte(id))
			return id, nil
		}
	}
	return "", fmt.Errorf("%s has no branch or tag %q; a commit must be given in full", Redacted(repository.URL), ref)
}

// IsCommit reports whether a ref is the full id of an object.
func IsCommit(ref string) bool {
	return (len(ref) == 40 || len(ref) == 64) && strings.Trim(ref, "0123456789abcdefABCDEF") == ""
}

// clone writes the files of a commit into dir, and none of git's own.
func (f *Fetcher) clone(ctx context.Context, repository Repository, commit, dir string) error {
	steps := [][]string{
		{"init", "--quiet", "--template="},
		{"remote", "add", "--", "origin", repository.URL}, // relative submodules start from it
		{"fetch", "--quiet", "--depth=1", "--no-tags", "origin", commit},
		{"checkout", "--quiet", "FETCH_HEAD"},
	}
	for _, step := range steps {
		if _, err := f.git(ctx, repository, dir, step...); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); repository.Submodules && !errors.Is(err, fs.ErrNotExist) {
		if _, err := f.git(ctx, repository, dir, "submodule", "--quiet", "update", "--init", "--recursive"); err != nil {
			return err
		}
	}
	// It holds the URL, and with it any password.
	return os.RemoveAll(filepath.Join(dir, ".git"))
}

// git runs one command in dir, or outside any repository, and returns its output.
func (f *Fetcher) git(ctx context.Context, repository Repository, dir string, args ...string) (string, error) {
	timeout := cmp.Or(repository.Timeout, defaultGitTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(limited, "git", slices.Concat([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "maintenance.auto=false"}, args)...)
	command.Dir = dir
	command.Env = append(slices.DeleteFunc(command.Environ(), namesAnotherRepository), "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	if dir == "" { // do not read the configuration of the repository under examination
		command.Env = append(command.Env, "GIT_DIR="+os.DevNull)
	}
	if f.Offline { // a local repository may have remote submodules
		command.Env = append(command.Env, "GIT_ALLOW_PROTOCOL=file")
	}
	command.WaitDelay = time.Second
	killHelpersToo(command)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", Unavailable("cannot fetch %s: git is not installed", repository)
	case limited.Err() != nil:
		return "", Unavailable("cannot fetch %s: git %s took more than %s; add timeout=SECONDS to the URL's query to wait longer", repository, args[0], timeout)
	}
	return "", gitFailure(repository, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
}

// gitFailure tells from git's words a fault in the manifests, a full disk, and anything else.
func gitFailure(repository Repository, said string) error {
	answer := strings.Join(strings.Fields(strings.ReplaceAll(said, repository.URL, Redacted(repository.URL))), " ")
	if strings.Contains(answer, "not our ref") {
		return fmt.Errorf("%s has no commit %s", Redacted(repository.URL), repository.Ref)
	}
	for _, full := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		if strings.Contains(strings.ToLower(answer), full.Error()) {
			return fmt.Errorf("%w: %w", Unavailable("cannot fetch %s", repository), full)
		}
	}
	return Unavailable("cannot fetch %s: %s", repository, answer)
}

// namesAnotherRepository picks the variables that git sets for its hooks. Under
// pre-commit they would turn our commands on the user's own index.
func namesAnotherRepository(variable string) bool {
	switch name, _, _ := strings.Cut(variable, "="); name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_SHALLOW_FILE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH":
		return true
	}
	return false
}
