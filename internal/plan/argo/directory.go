package argo

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/gobwas/glob"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

const skipMark = "+argocd:skip-file-rendering"

// matches is Argo CD's glob, in which * also matches a slash unless that is given as a separator.
func matches(pattern, text string, separators ...rune) bool {
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(text)
}

func (s folderSource) fillDirectory(order *plan.Order) error {
	settings, dir := s.Get("directory"), s.place.Path
	s.LeaveOthers(settings, "recurse include exclude jsonnet disableExtensionFilter")
	order.Recipe = render.Recipe{Kind: render.Manifests, Path: dir, Certainty: render.Deployed, Reach: s.place.Root}
	var subfolder string
	hasJsonnet := false
	err := s.Files.Walk(dir, func(entry source.Entry) error {
		switch extension := filepath.Ext(entry.Path); {
		case entry.IsDir() && !settings.Get("recurse").True():
			subfolder = entry.Name()
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension) && !settings.Get("disableExtensionFilter").True():
		case s.leavesOut(entry):
			order.Excluded = append(order.Excluded, entry.Path)
		case extension == ".jsonnet":
			hasJsonnet = true
			s.Abandon(manifest.WholeFile(entry.Path), "%s is Jsonnet, which is not evaluated", entry.Name())
		default:
			order.Recipe.Files = append(order.Recipe.Files, entry.Path)
		}
		return nil
	})
	if len(order.Recipe.Files)+len(order.Excluded) == 0 && !hasJsonnet && subfolder != "" && !s.row.listed && !s.isSet("plugin") {
		s.reportEmpty(subfolder)
	}
	if !s.isSet("plugin") {
		s.refuseKustomizations(order.Recipe.Files)
		s.refuseJSONStreams(order.Recipe.Files)
	}
	return err
}

// reportEmpty tells of a path that has only folders. It is sure to be a slip if those are kustomizations, and no plugin can have been meant.
func (s folderSource) reportEmpty(subfolder string) {
	found := finding.Finding{
		Rule: finding.SourceMissing, Severity: finding.Error, Key: s.Get("path").String(), At: s.Nearest("path"), Label: "only folders lie here",
		Message: fmt.Sprintf("%s will deploy nothing: %s has no manifest of its own", s.written.Name(), s.Get("path")),
	}
	names := s.Files.Names(s.place.Path)
	i := slices.IndexFunc(names, func(name string) bool { return s.KindOf(filepath.Join(s.place.Path, name)) == render.Kustomization })
	if i < 0 {
		found.Fix = fmt.Sprintf("name a folder in it, such as %s, or set directory.recurse", subfolder)
	} else {
		found.Fix = fmt.Sprintf("name a folder in it, such as %s, or add a kustomization", names[i])
	}
	if i < 0 || s.written.Find(func(node *manifest.Node) bool { return node.Key == "allowEmpty" && node.True() }) != nil {
		found = found.Doubted(manifest.Note{Text: "a plugin may render the folder, or it may be meant to be empty"})
	}
	s.report(found)
}

func (s folderSource) leavesOut(entry source.Entry) bool {
	include, exclude := s.Get("directory", "include").String(), s.Get("directory", "exclude").String()
	name := source.Relative(s.place.Path, entry.Path)
	if exclude != "" && matches(exclude, name) || include != "" && !matches(include, name) {
		return true
	}
	target, err := s.Files.Resolve(entry.Path)
	if err != nil || target.IsDir() { // a link that leads to no file is passed over
		return true
	}
	if !source.Within(s.place.Root, target.Path) {
		return false // reading it says why it cannot be
	}
	file, err := s.Files.Read(entry.Path)
	return err == nil && bytes.Contains(file.Text, []byte(skipMark))
}

// refuseKustomizations tells of a kustomization among plain manifests, which Argo CD takes for an object.
func (s folderSource) refuseKustomizations(files []string) {
	for _, path := range files {
		if !slices.Contains(kustomize.FileNames(), filepath.Base(path)) {
			continue
		}
		if tree, _ := s.Kustomization(filepath.Dir(path)); tree.Get("kind") != nil && tree.Get("apiVersion") != nil {
			s.report(finding.Finding{
				Rule: finding.BuildFailed, Severity: finding.Error, Key: "directory", At: s.Nearest("directory"), Label: "with this set, kustomize is not run",
				Message: s.written.Name() + " will not sync: Argo CD takes a kustomization for an object to apply",
				Because: []manifest.Note{{At: tree.Nearest("kind"), Text: "no cluster serves this kind"}},
				Fix:     "remove `directory`, or exclude the file",
			})
			return
		}
	}
}

// refuseJSONStreams tells of the files with one object after another, which kubectl reads and Argo CD does not.
func (s folderSource) refuseJSONStreams(files []string) {
	for _, path := range files {
		if filepath.Ext(path) != ".json" {
			continue
		}
		target, _ := s.Files.Resolve(path)
		if !source.Within(s.place.Root, target.Path) {
			continue
		}
		file, err := s.Files.Open(path)
		if err != nil {
			continue // reading it says why
		}
		if documents, _ := file.Documents(); len(documents) > 1 {
			s.report(finding.Finding{
				Rule: finding.BuildFailed, Severity: finding.Error, Key: source.Relative(s.place.Root, path), At: documents[1].At, Label: "a second object",
				Message: s.written.Name() + " will not sync: Argo CD takes only one object from a JSON file",
				Symptom: "Only single objects are allowed in JSON files", Fix: "give each object a file, or make them the items of a List",
			})
		}
	}
}

// report is Site.Report, for an Application that may be only a guess.
func (a application) report(found finding.Finding) {
	if a.row.guess != nil {
		found = found.Doubted(*a.row.guess)
	}
	a.Report(found)
}
