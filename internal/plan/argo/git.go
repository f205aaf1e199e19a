package argo

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/source"
)

// git runs the generator of folders or files, over the working copy.
func (s *applicationSet) git(generator *manifest.Node) ([]row, error) {
	url := generator.Get("repoURL").String()
	from := plan.Source{URL: url, Revision: generator.Get("revision").String()}
	entries, isFiles := generator.Get("directories").Items(), false
	if len(entries) == 0 {
		entries, isFiles = generator.Get("files").Items(), true
	}
	var rows []row
	seen := map[string]bool{}
	for _, entry := range entries {
		pattern := patternOf(entry, isFiles)
		folder, _ := doublestar.SplitPattern(pattern)
		place := s.Place(from, folder)
		if folder == "." {
			place = s.Top(from)
		}
		switch {
		case entry.Get("exclude").True():
			continue
		case isOpen(pattern):
			return s.unknown(generator, "the path of its git generator is filled in later"), nil
		case place.Where == plan.Lacking: // git keeps no empty folder
			s.noteSlip(place, entry)
			continue
		case place.Where != plan.Here:
			return s.unknown(generator, "its git generator reads another repository"), nil
		}
		s.NoteRevision(from, generator.Nearest("revision"))
		found, err := s.walk(place, pattern, isFiles)
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			if seen[name] || isExcluded(entries, name, isFiles) {
				continue
			}
			seen[name] = true
			more, err := s.rowsAt(generator, place.Root, name, isFiles)
			if err != nil {
				return nil, err
			}
			rows = append(rows, doubtedUnlessBothGlobsMatch(more, entry, name, isFiles)...)
		}
	}
	return rows, nil
}

func (s *applicationSet) noteSlip(place plan.Place, entry *manifest.Node) {
	if near, isSlip := s.NearestPath(place.Root, place.Path); isSlip {
		folder := source.Relative(place.Root, place.Path)
		s.slip = &finding.Finding{
			Rule: finding.SourceMissing, Severity: finding.Warning, Key: folder, At: entry.Nearest("path"), Label: "not in this repository",
			Message: fmt.Sprintf("%s gives no Application: %s does not exist", s.object.Name(), folder), Fix: "did you mean " + source.Relative(place.Root, near) + "?",
		}
	}
}

// patternOf returns an entry's path. Git cleans that of files; that of folders is matched as it is written.
func patternOf(entry *manifest.Node, isFiles bool) string {
	if isFiles {
		return path.Clean(entry.Get("path").String())
	}
	return entry.Get("path").String()
}

// matchesEntry is path.Match for a folder. For a file it takes either of Argo CD's two ways: by default * matches a slash too.
func matchesEntry(pattern, name string, isFile bool) bool {
	if isFile {
		return matches(pattern, name) || doublestar.MatchUnvalidated(pattern, name)
	}
	matched, _ := path.Match(pattern, name)
	return matched
}

func isExcluded(entries []*manifest.Node, name string, isFile bool) bool {
	return slices.ContainsFunc(entries, func(entry *manifest.Node) bool {
		return entry.Get("exclude").True() && matchesEntry(patternOf(entry, isFile), name, isFile)
	})
}

func doubtedUnlessBothGlobsMatch(rows []row, entry *manifest.Node, name string, isFile bool) []row {
	if pattern := patternOf(entry, isFile); isFile && matches(pattern, name) != doublestar.MatchUnvalidated(pattern, name) {
		for i := range rows {
			rows[i].guess = &manifest.Note{At: entry.At, Text: "whether this matches " + name + " depends on Argo CD's setting for new git file globbing"}
		}
	}
	return rows
}

// walk returns the paths, from the top of the repository, that match a pattern under a place.
func (s *applicationSet) walk(place plan.Place, pattern string, isFiles bool) (names []string, err error) {
	depth := strings.Count(pattern, "/")
	err = s.Files.Walk(place.Path, func(entry source.Entry) error {
		name := source.Relative(place.Root, entry.Path)
		hidden := !isFiles && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() != isFiles && !hidden && matchesEntry(pattern, name, isFiles) {
			names = append(names, name)
		}
		if entry.IsDir() && (hidden || !isFiles && strings.Count(name, "/") >= depth) {
			return fs.SkipDir
		}
		return nil
	})
	return names, err
}

// rowsAt returns the row of a folder, or those that a file holds.
func (s *applicationSet) rowsAt(generator *manifest.Node, root, name string, isFile bool) ([]row, error) {
	own := s.pathParams(generator.Get("pathParamPrefix").String(), name, isFile)
	if !isFile {
		return []row{{params: own}}, nil
	}
	text, err := s.ReadIn(root, filepath.Join(root, name), manifest.NewString(name, generator.At))
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(text)
	if err != nil {
		return nil, err
	}
	elements := []*manifest.Node{nil}
	if len(documents) > 0 {
		elements[0] = documents[0].AsYAML11()
		if elements[0].Is(manifest.List) {
			elements = elements[0].Items()
		}
	}
	rows := make([]row, len(elements))
	for i, element := range elements {
		if !element.IsNull() && !element.Is(manifest.Map) {
			return nil, manifest.Errorf(element.At, "a git generator's file must hold a map of parameters, or a list of maps").
				WithHint("correct the file, or exclude it in %s", s.object.Ref())
		}
		rows[i].params = s.params(fieldsOf(element))
		maps.Copy(rows[i].params, own)
	}
	return rows, nil
}

func (s *applicationSet) pathParams(prefix, name string, isFile bool) map[string]any {
	folder, parts := name, map[string]any{}
	if isFile {
		folder = path.Dir(name)
		parts["filename"], parts["filenameNormalized"] = path.Base(name), normalize(path.Base(name))
	}
	parts["basename"], parts["basenameNormalized"] = path.Base(folder), normalize(path.Base(folder))
	segments := strings.Split(folder, "/")
	if s.goSyntax {
		parts["path"], parts["segments"] = folder, segments
		if prefix != "" {
			return map[string]any{prefix: map[string]any{"path": parts}}
		}
		return map[string]any{"path": parts}
	}
	key := strings.TrimPrefix(prefix+".path", ".")
	params := s.params(map[string]any{key: parts})
	params[key] = folder
	for i, segment := range segments {
		params[fmt.Sprintf("%s[%d]", key, i)] = segment
	}
	return params
}
