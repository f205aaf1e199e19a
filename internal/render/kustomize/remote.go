package kustomize

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

// remoteFile reads a file over HTTP. It reports false for a name that is no URL.
func (l *layer) remoteFile(name string, at manifest.Position) (*input, bool, error) {
	if !remote.IsURL(name) {
		return nil, false, nil
	}
	text, err := l.options.Remotes.Get(l.ctx, name)
	if err != nil {
		return nil, true, manifest.Errorf(at, "%w", err).WithHint("check the URL, or keep a copy of the file in the repository")
	}
	file, err := l.files.Do(name, func() (*input, error) {
		address, _, _ := strings.Cut(remote.Redacted(name), "?")
		source := manifest.NewSource(path.Base(address), text)
		source.Origin = address
		return newInput(source, text), nil
	})
	return file, true, err
}

// remoteFolder checks out the repository that an entry names. It reports false for any other entry.
func (l *layer) remoteFolder(entry *manifest.Node) (location, bool, error) {
	base, ok := remote.ParseBase(entry.String())
	if !ok || l.isFileAtURL(entry) {
		return location{}, false, nil
	}
	where, err := l.checkOut(base, entry.At)
	if l.origin != nil {
		where.origin = &origin{Repo: base.URL, Ref: base.Ref, Path: path.Join(base.Dir)}
	}
	return where, true, err
}

// isFileAtURL tells a file from a repository. Kustomize asks the server every time;
// we ask only when the URL's form leaves a doubt, so that a cached base needs no network.
func (l *layer) isFileAtURL(entry *manifest.Node) bool {
	if !remote.IsURL(entry.Text) {
		return false
	}
	address, _, _ := strings.Cut(entry.Text, "?")
	_, address, _ = strings.Cut(address, "://")
	switch {
	case slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(address)):
		return true
	case strings.Contains(address, "//") || path.Ext(address) == ".git":
		return false
	}
	file, _, err := l.remoteFile(entry.Text, entry.At)
	if err == nil {
		_, err = objectsIn(file) // a repository's address gives a web page
	}
	return err == nil
}

func (l *layer) checkOut(base remote.Base, at manifest.Position) (location, error) {
	if remote.IsLocal(base.URL) && l.options.Confined && !l.options.Unrestricted {
		return location{}, outsideRepository(base.URL, at)
	}
	top, err := l.options.Remotes.Checkout(l.ctx, base.Repository)
	if err != nil {
		return location{}, manifest.Errorf(at, "%w", err).WithHint("check the URL and its ref, and that git can reach it with no prompt")
	}
	dir := filepath.Join(top, filepath.FromSlash(base.Dir))
	found, err := l.resolve(dir)
	if err != nil || !found.IsDir() {
		return location{}, manifest.Errorf(at, "%s has no folder %s", base.Repository, base.Dir).WithHint("check the path and the ref").
			Suggest(path.Base(base.Dir), l.options.Files.Names(filepath.Dir(dir)))
	} else if !source.Within(top, found.Path) {
		return location{}, manifest.Errorf(at, "%s leads out of %s", base.Dir, base.Repository)
	}
	return location{dir: found.Path, restricted: true, checkout: top}, nil
}
