package flux

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/source"
)

// An ignorer says which files of the working copy source-controller leaves out of an artifact.
type ignorer struct {
	artifact
	site  *plan.Site
	files *source.FS
	root  string
	// own are the patterns of the source's spec, which come last.
	own []gitignore.Pattern
	plan.IgnoreFiles
	// usesDefaults is false once the user has a pattern anywhere: those then replace Flux's list of pictures, archives and CI files.
	usesDefaults func() bool
}

var (
	vcsPatterns    = sync.OnceValue(func() []gitignore.Pattern { return sourceignore.VCSPatterns(nil) })
	defaultMatcher = sync.OnceValue(func() gitignore.Matcher { return sourceignore.NewDefaultMatcher(nil, nil) })
)

func (a artifact) ignorer(site *plan.Site, root string) *ignorer {
	own := sourceignore.ReadPatterns(strings.NewReader(a.object.Get("spec", "ignore").String()), nil)
	i := &ignorer{artifact: a, site: site, files: site.Files, root: root, own: own, IgnoreFiles: plan.NewIgnoreFiles(site.Files, root, sourceignore.IgnoreFile)}
	i.usesDefaults = sync.OnceValue(func() bool { return len(own) == 0 && !i.hasIgnoreFile() })
	return i
}

func (i *ignorer) hasIgnoreFile() bool {
	return errors.Is(i.files.Walk(i.root, func(entry source.Entry) error {
		if entry.Name() == sourceignore.IgnoreFile && len(i.Patterns(filepath.Dir(entry.Path))) > 0 {
			return fs.ErrExist
		}
		return nil
	}), fs.ErrExist)
}

// ignores takes a file under the root.
func (i *ignorer) ignores(file string) bool {
	type key struct{ root, own, file string }
	return plan.Once(i.site, key{i.root, i.object.Get("spec", "ignore").String(), file}, func() bool {
		names := i.Names(file)
		return sourceignore.NewMatcher(slices.Concat(vcsPatterns(), i.Patterns(filepath.Dir(file)), i.own)).Match(names, false) ||
			defaultMatcher().Match(names, false) && i.usesDefaults()
	})
}

// takes reports whether the artifact is made from a file or folder, or from something in it.
func (i *ignorer) takes(path string) bool {
	return len(i.folders) == 0 || slices.ContainsFunc(i.folders, func(folder string) bool {
		folder = filepath.Join(i.root, folder)
		return source.Within(folder, path) || source.Within(path, folder)
	})
}

// whyLacks says why the artifact lacks a file, and what to do. It returns "" for a file that it has.
func (i *ignorer) whyLacks(file string) (why, fix string) {
	switch {
	case !source.Within(i.root, file):
	case !i.takes(file):
		return "its source takes only " + strings.Join(i.folders, ", "), "add its folder to the source"
	case !i.ignores(file):
	case i.usesDefaults():
		return "a source leaves such files out by default", "write a .sourceignore, which takes the place of the default list"
	default:
		return "its source is told to ignore it", "let it through in .sourceignore or in the source's spec.ignore"
	}
	return "", ""
}

// reportLacking tells of the first of some files that the artifact lacks. path is the field that leads to them.
func (i *ignorer) reportLacking(site *plan.Site, path *manifest.Node, files []string) {
	for _, file := range files {
		why, fix := i.whyLacks(file)
		if why == "" {
			continue
		}
		name := source.Relative(i.root, file)
		found := finding.Finding{
			Rule: finding.SourceMissing, Severity: finding.Error, Key: name, At: path.At, Label: "this needs that file",
			Message: fmt.Sprintf("Flux will not find %s: %s", name, why), Symptom: "no such file or directory", Fix: fix,
		}
		if i.object.Node == nil || i.Artifact {
			found = found.Doubted(manifest.Note{Text: "the input does not show all of how its source is made"})
		}
		site.Report(found)
		return
	}
}
