// Package schemas finds the schema of a kind whose CustomResourceDefinition is not in sight: in the folders and at the
// URLs that the user names, and then in the public catalogue. All are laid out as GROUP/kind_version.json.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/remote"
)

// Options hold for all look-ups of a Library.
type Options struct {
	// Catalogue is the address of the public catalogue, or "" for none. What it holds must never change.
	Catalogue string
	Cache     *cache.Cache
}

// A Library reads each schema once. It is safe for concurrent use.
type Library struct {
	options Options
	files   once.Map[place, *Schema]
	lists   once.Map[place, []Kind]
}

// A place is a source, or a file of it.
type place struct {
	source, file string
	offline      bool
}

// New returns an empty Library.
func New(options Options) *Library { return &Library{options: options} }

// A Kind is one version of a kind. A source may know its name only in lower case.
type Kind struct{ Group, Version, Name string }

// KindOf returns the kind of an object.
func KindOf(object manifest.Object) Kind {
	group, version := manifest.SplitAPIVersion(object.APIVersion())
	return Kind{group, version, object.Kind()}
}

// APIVersion returns the group and version as a manifest has them.
func (k Kind) APIVersion() string { return strings.TrimPrefix(k.Group+"/"+k.Version, "/") }

func (k Kind) file() string {
	return k.Group + "/" + strings.ToLower(k.Name) + "_" + k.Version + ".json"
}

// files adds where the catalogue keeps OpenShift's kinds. It leaves out those that no definition adds, whose schemas require what is optional.
func (k Kind) files() []string {
	if !strings.HasSuffix(k.Group, ".openshift.io") || HasOwnServer(k.Group) {
		return []string{k.file()}
	}
	return []string{k.file(), "openshift/v4.15-strict/" + strings.ToLower(k.Name) + "_" + k.Group + "_" + k.Version + ".json"}
}

// HasOwnServer reports whether a group is known to have kinds that another server than Kubernetes' validates.
func HasOwnServer(group string) bool {
	name, isOpenShift := strings.CutSuffix(group, ".openshift.io")
	return group == "projectcalico.org" ||
		isOpenShift && slices.Contains([]string{"apps", "authorization", "build", "image", "oauth", "project", "quota", "route", "security", "template", "user"}, name)
}

// kindOfFile is the reverse of file. It takes no name that could lead out of a folder or change a URL.
func kindOfFile(name string) (Kind, bool) {
	parts := fileName().FindStringSubmatch(name)
	if parts == nil {
		return Kind{}, false
	}
	return Kind{Group: parts[1], Name: parts[2], Version: parts[3]}, true
}

var fileName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([a-z0-9][-.a-z0-9]{0,252})/([-a-z0-9]{1,63})_([-a-z0-9]{1,63})\.json$`)
})

// A Schema is a JSON schema of one kind.
type Schema struct {
	Tree *manifest.Node
	// From names its source to the user.
	From string
}

// Spelling returns a kind's name in the case that the schema's description has, since a file's name has none. It may be "".
func (s *Schema) Spelling(name string) (spelt string) {
	if s == nil {
		return ""
	}
	for word := range strings.FieldsFuncSeq(s.Tree.Get("description").String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if strings.EqualFold(word, name) && unicode.IsUpper(rune(word[0])) && spelt != name {
			spelt = word
		}
	}
	return spelt
}

// Sources are those of one unit. The zero value has none.
type Sources struct {
	library *Library
	ctx     context.Context
	given   []string
	offline bool
}

// Sources returns the folders and URLs that are given, in order, and then the catalogue.
func (l *Library) Sources(ctx context.Context, given []string, offline bool) Sources {
	return Sources{l, ctx, given, offline}
}

// Verify tells of a source that is neither a URL nor a folder.
func Verify(source string) error {
	if strings.Contains(source, "{{") {
		return fmt.Errorf("%s is a template; give the folder or URL that holds GROUP/kind_version.json", remote.Redacted(source))
	}
	if info, err := os.Stat(source); !remote.IsURL(source) && (err != nil || !info.IsDir()) {
		return fmt.Errorf("%s is no folder; give a folder or URL that holds GROUP/kind_version.json", source)
	}
	return nil
}

// Find returns a kind's schema, or nil if no source has one. An error of the catalogue matches ErrCatalogue.
func (s Sources) Find(kind Kind) (*Schema, error) {
	if _, plain := kindOfFile(kind.file()); !plain || s.library == nil {
		return nil, nil
	}
	for _, source := range s.given {
		for _, file := range kind.files() {
			found, err := s.library.files.Do(place{source, file, s.offline}, func() (*Schema, error) { return s.read(source, file) })
			if !errors.Is(err, fs.ErrNotExist) {
				return found, err
			}
		}
	}
	return s.fromCatalogue(kind)
}

func (s Sources) read(source, file string) (*Schema, error) {
	if remote.IsURL(source) {
		address := strings.TrimSuffix(source, "/") + "/" + file
		data, err := remote.New(remote.Options{Offline: s.offline, Cache: s.library.options.Cache}).Get(s.ctx, address)
		if err != nil && s.offline { // the cache does not tell what was never asked for from what the server lacks
			return nil, fs.ErrNotExist
		} else if err != nil {
			return nil, err
		}
		return parse(manifest.NewSource(remote.Redacted(address), data), remote.Redacted(source))
	}
	folder, err := os.OpenRoot(source) // the folder may be a stranger's, with links that lead out of it
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if _, err := folder.Stat(file); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	text, err := manifest.ReadFile(filepath.Join(source, file))
	if err != nil {
		return nil, err
	}
	return parse(text, "--schemas")
}

func parse(text *manifest.Source, from string) (*Schema, error) {
	documents, err := manifest.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || !documents[0].Is(manifest.Map) || documents[0].Get("apiVersion").IsScalar() {
		return nil, manifest.Errorf(text.At(0, 0), "this is no JSON schema")
	}
	return &Schema{Tree: documents[0], From: from}, nil
}

// Kinds lists what the folders and the catalogue hold. A URL has no list.
func (s Sources) Kinds() [][]Kind {
	if s.library == nil {
		return nil
	}
	var lists [][]Kind
	for _, source := range slices.DeleteFunc(slices.Clone(s.given), remote.IsURL) {
		kinds, _ := s.library.lists.Do(place{source: source}, func() ([]Kind, error) { return listFolder(source), nil })
		lists = append(lists, kinds)
	}
	listed, _ := s.index() // Find has told of its failure
	return append(lists, listed)
}

func listFolder(folder string) []Kind {
	files, _ := fs.Glob(os.DirFS(folder), "*/*.json") // only a pattern can be wrong
	var kinds []Kind
	for _, file := range files {
		if kind, ok := kindOfFile(file); ok {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
