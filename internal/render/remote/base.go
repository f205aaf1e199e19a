package remote

import (
	"cmp"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
)

// A Repository is a git repository at one revision.
type Repository struct {
	URL        string
	Ref        string // a branch, tag or full commit; empty means HEAD
	Submodules bool
	Timeout    time.Duration // for each git command; zero means kustomize's 27 s
}

// String names the repository and its revision, without credentials.
func (r Repository) String() string {
	if r.Ref == "" {
		return Redacted(r.URL)
	}
	return Redacted(r.URL) + "?ref=" + r.Ref
}

// A Base is a directory in a repository.
type Base struct {
	Repository
	Dir string // slash-separated, inside the repository; may be empty
}

// ParseBase reads an entry of a kustomization as kustomize does. It reports false
// for what kustomize would not take as a repository, such as a local path.
func ParseBase(entry string) (Base, bool) {
	address, query, _ := strings.Cut(entry, "?")
	address, _ = cutPrefixFold(address, "git::")
	host, rest, ok := cutHost(address)
	if !ok {
		return Base{}, false
	}
	repository, dir := cutRepository(rest, host == "file://")
	dir = strings.TrimPrefix(dir, "/")
	if first, _, _ := strings.Cut(path.Clean(dir), "/"); repository == "" || first == ".." {
		return Base{}, false
	}
	base := Base{Repository: parseQuery(query), Dir: dir}
	base.URL = host + repository
	return base, true
}

// cutHost splits an address after its scheme, user, host and the separator that follows.
func cutHost(address string) (host, rest string, ok bool) {
	scheme := ""
	for _, known := range []string{"ssh://", "https://", "http://", "file://"} {
		if after, found := cutPrefixFold(address, known); found {
			scheme, address = known, after
			break
		}
	}
	if scheme == "file://" {
		return scheme, address, true
	}
	user, address := cutUser(address)
	lower := strings.ToLower(address)
	github := strings.HasPrefix(lower, "github.com/") || strings.HasPrefix(lower, "github.com:")
	if scheme == "" && user == "" && !github {
		return "", "", false
	}
	separators := "/"
	if scheme == "" {
		separators = "/:" // user@host:path
	}
	host = address
	if end := strings.IndexAny(address, separators); end >= 0 {
		host, rest = address[:end+1], address[end+1:]
	}
	switch {
	case github && (scheme == "ssh://" || user != ""):
		return user + "github.com:", rest, true
	case github:
		return "https://github.com/", rest, true
	}
	return scheme + user + host, rest, host != ""
}

// cutUser splits off a leading "name@".
func cutUser(address string) (user, rest string) {
	for i, c := range address {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if i > 0 && c == '@' {
			return address[:i+1], address[i+1:]
		}
		if !letter && (i == 0 || c != '-' && (c < '0' || c > '9')) {
			break
		}
	}
	return "", address
}

// cutRepository splits a URL's path where the repository ends.
func cutRepository(urlPath string, local bool) (repository, dir string) {
	if before, after, ok := strings.Cut(urlPath, "_git/"); ok { // Azure DevOps
		name, dir, _ := strings.Cut(after, "/")
		return before + "_git/" + name, dir
	}
	if repository, dir, ok := strings.Cut(urlPath, "//"); ok {
		return repository, dir
	}
	if repository, dir, ok := strings.Cut(urlPath, ".git"); ok {
		return repository + ".git", dir
	}
	if local {
		return urlPath, ""
	}
	owner, rest, ok := strings.Cut(urlPath, "/")
	if !ok {
		return "", ""
	}
	name, dir, _ := strings.Cut(rest, "/")
	return owner + "/" + name, dir
}

// parseQuery gives the default for any bad value, as kustomize does.
func parseQuery(query string) Repository {
	repository := Repository{Submodules: true}
	values, err := url.ParseQuery(query)
	if err != nil {
		return repository
	}
	repository.Ref = cmp.Or(values.Get("ref"), values.Get("version"))
	if wanted, err := strconv.ParseBool(values.Get("submodules")); err == nil {
		repository.Submodules = wanted
	}
	timeout := values.Get("timeout")
	if _, err := strconv.Atoi(timeout); err == nil {
		timeout += "s"
	}
	if duration, err := time.ParseDuration(timeout); err == nil && duration > 0 {
		repository.Timeout = duration
	}
	return repository
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}
