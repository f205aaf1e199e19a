package flux

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/source"
)

// An artifact is a GitRepository, an OCIRepository or a Bucket that holds folders.
type artifact struct {
	plan.Source
	// object has no Node if the input lacks it.
	object manifest.Object
}

func artifactOf(site *plan.Site, owner manifest.Object, reference *manifest.Node) artifact {
	id := referent(site, owner, reference)
	object, _ := site.Get(id)
	a := artifact{object: object}
	a.Ours = id.Name == "" || id.Name == bootstrapName
	a.Artifact = id.Kind != "GitRepository" && id.Kind != ""
	if a.Artifact || object.Node == nil {
		return a
	}
	ref := object.Get("spec", "ref")
	a.URL = object.Get("spec", "url").String()
	a.Revision = cmp.Or(ref.Get("commit").String(), ref.Get("name").String(), ref.Get("semver").String(), ref.Get("tag").String(), ref.Get("branch").String(), "master")
	a.Tagged = a.Revision == ref.Get("semver").String() || a.Revision == ref.Get("tag").String() || strings.HasPrefix(a.Revision, "refs/tags/")
	return a
}

// includes reports whether the artifact takes some of its folders from other repositories.
func (a artifact) includes() bool { return !a.object.Get("spec", "include").IsEmpty() }

// An ignorer says which files of the working copy source-controller leaves out of an artifact.
type ignorer struct {
	files *source.FS
	root  string
	// own are the patterns of the source's spec, which come last.
	own   []gitignore.Pattern
	byDir map[string][]gitignore.Pattern
}

func (a artifact) ignorer(files *source.FS, root string) *ignorer {
	own := sourceignore.ReadPatterns(strings.NewReader(a.object.Get("spec", "ignore").String()), nil)
	return &ignorer{files: files, root: root, own: own, byDir: map[string][]gitignore.Pattern{}}
}

func (i *ignorer) names(path string) []string {
	if path == i.root {
		return nil
	}
	return strings.Split(source.Relative(i.root, path), "/")
}

// patterns returns those of each .sourceignore from the top down to a folder.
func (i *ignorer) patterns(dir string) []gitignore.Pattern {
	patterns, known := i.byDir[dir]
	if known {
		return patterns
	}
	if dir != i.root {
		patterns = slices.Clip(i.patterns(filepath.Dir(dir)))
	}
	if file, err := i.files.Read(filepath.Join(dir, sourceignore.IgnoreFile)); err == nil {
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(file.Text), i.names(dir))...)
	}
	i.byDir[dir] = patterns
	return patterns
}

// ignores takes a file under the root.
func (i *ignorer) ignores(file string) bool {
	return sourceignore.NewDefaultMatcher(slices.Concat(i.patterns(filepath.Dir(file)), i.own), nil).Match(i.names(file), false)
}

// hasPatterns reports whether the user has any for a folder.
func (i *ignorer) hasPatterns(dir string) bool { return len(i.own)+len(i.patterns(dir)) > 0 }
