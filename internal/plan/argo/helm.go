package argo

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

const helmFields = `releaseName namespace values valuesObject valueFiles ignoreMissingValueFiles parameters fileParameters
	kubeVersion apiVersions skipCrds skipTests skipSchemaValidation version passCredentials`

func (s folderSource) fillPulledChart(order *plan.Order) {
	url, name := s.from.URL, s.Get("chart").String()
	if name == "" {
		url, name = path.Split(url)
	}
	if !strings.Contains(url, "://") {
		url = "oci://" + url
	}
	reference := helm.Reference{Repository: url, Name: name, Version: strings.TrimSuffix(s.from.Revision, "HEAD")}
	s.place = plan.Place{Where: plan.Elsewhere}
	s.fillRelease(order, func(s *folderSource, recipe *render.Recipe) (err error) {
		if isOpen(reference.String()) || isOpen(reference.Version) {
			return plan.Unknownf("the address of its chart is filled in later")
		}
		recipe.Path = reference.String()
		recipe.Chart, err = s.Pull(reference)
		return err
	})
}

// fillChart is for a chart in a folder: of the working copy, or else of a checkout.
func (s folderSource) fillChart(order *plan.Order) {
	s.fillRelease(order, func(s *folderSource, recipe *render.Recipe) (err error) {
		if s.place.Where != plan.Here {
			s.place.Root, err = s.Checkout(s.from, s.Get("path").String())
			if err != nil {
				return err
			}
			s.place.Path = filepath.Join(s.place.Root, filepath.FromSlash(s.Get("path").String()))
		}
		recipe.Path = s.place.Path
		recipe.Chart, err = s.LoadChart(s.Context(), s.place.Path, s.place.Root)
		return err
	})
}

// fillRelease makes an order of a source's helm settings. Argo CD never runs test hooks.
func (s folderSource) fillRelease(order *plan.Order, load func(*folderSource, *render.Recipe) error) {
	settings := s.Get("helm")
	s.LeaveOthers(settings, helmFields)
	order.Recipe = render.Recipe{Kind: render.Release, Path: s.place.Path, Certainty: render.Deployed, Release: helm.Release{
		At: s.written.Nearest("metadata", "name"), Name: cmp.Or(settings.Get("releaseName").String(), s.Name()),
		Namespace:   cmp.Or(settings.Get("namespace").String(), order.Namespace),
		KubeVersion: settings.Get("kubeVersion").String(), APIVersions: settings.Get("apiVersions").Strings(),
		SkipTests: true, SkipSchema: settings.Get("skipSchemaValidation").True(), IncludeCRDs: !settings.Get("skipCrds").True(),
	}}
	for _, name := range settings.Get("valueFiles").Items() {
		if file, isLocal := s.locate(name); isLocal && source.Within(file.Root, file.Path) {
			order.Recipe.Files = append(order.Recipe.Files, s.matching(file.Path)...)
		}
	}
	order.Complete = func(site *plan.Site, unit *plan.Unit) error {
		own := s
		own.Site = site
		if err := load(&own, &unit.Recipe); err != nil {
			return err
		}
		return own.addValues(&unit.Recipe)
	}
}

func (s folderSource) addValues(recipe *render.Recipe) error {
	settings, release := s.Get("helm"), &recipe.Release
	files, err := s.valueFiles(recipe.Chart)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := release.AddValues(s.Context(), s.Secrets, file); err != nil {
			return err
		}
	}
	inline := settings.Get("valuesObject")
	if inline.IsNull() {
		inline = settings.Get("values")
	}
	if err := plan.AddInlineValues(release, inline); err != nil {
		return err
	}
	set := func(parameter *manifest.Node, value string, asString bool) {
		text := helm.SettingText(parameter.Get("name").String(), value)
		release.Set = append(release.Set, helm.Setting{Text: text, AsString: asString, At: parameter.At})
	}
	for _, asString := range []bool{false, true} { // Helm applies --set-string after --set
		for _, parameter := range settings.Get("parameters").Items() {
			if parameter.Get("forceString").True() == asString {
				set(parameter, s.expand(parameter.Get("value").String()), asString)
			}
		}
	}
	for _, parameter := range settings.Get("fileParameters").Items() {
		found, err := s.read(cmp.Or(parameter.Get("path"), parameter), recipe.Chart)
		if err != nil {
			return err
		}
		set(parameter, strings.NewReplacer(`\`, `\\`, "{", `\{`).Replace(string(found[0].Text)), true)
	}
	return nil
}

// valueFiles returns the files in the order in which they apply. One that is named keeps its place, whichever pattern matches it too.
func (s folderSource) valueFiles(chart *helm.Chart) ([]*manifest.Source, error) {
	names := s.Get("helm", "valueFiles").Items()
	found, named := make([][]*manifest.Source, len(names)), map[*manifest.Source]bool{}
	for i, name := range names {
		files, err := s.read(name, chart)
		if errors.Is(err, fs.ErrNotExist) && s.Get("helm", "ignoreMissingValueFiles").True() {
			continue
		}
		if err != nil {
			return nil, err
		}
		found[i] = files
		named[files[0]] = named[files[0]] || !isPattern(name.Text)
	}
	for i, name := range names {
		if isPattern(name.Text) {
			found[i] = slices.DeleteFunc(found[i], func(file *manifest.Source) bool { return named[file] })
		}
	}
	return once.DropRepeats(slices.Concat(found...)), nil
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// lender returns the source that a name of the form $REF/PATH is in, and its path there.
func (s folderSource) lender(name string) (lender *manifest.Node, rest string) {
	first, rest, _ := strings.Cut(name, "/")
	sources := sourcesOf(s.Object)
	if i := slices.IndexFunc(sources, func(other *manifest.Node) bool {
		return other.Get("ref") != nil && first == "$"+other.Get("ref").String()
	}); i >= 0 {
		return sources[i], s.expand(rest)
	}
	return nil, s.expand(name)
}

// locate returns the place of a file that the helm settings name, if it is in the working copy or in the chart's checkout.
func (s folderSource) locate(written *manifest.Node) (place plan.Place, found bool) {
	lender, name := s.lender(written.Text)
	switch {
	case lender != nil:
		from := repositoryOf(lender)
		folder, _ := doublestar.SplitPattern(name)
		place = s.Place(from, folder)
		found = !from.IsPinned() && (place.Where == plan.Here || place.Where == plan.Lacking)
		place.Path = filepath.Join(place.Root, name)
		return place, found
	case s.place.Root == "" || strings.Contains(name, "://"):
		return place, false
	case path.IsAbs(name): // which starts at the top of the repository
		return plan.Place{Root: s.place.Root, Path: filepath.Join(s.place.Root, name)}, true
	}
	return plan.Place{Root: s.place.Root, Path: filepath.Join(s.place.Path, name)}, true
}

// matching returns the files that a pattern stands for, a folder's own before those of its folders. A plain path, or a pattern that matches none, stands for itself.
func (s folderSource) matching(pattern string) []string {
	folder, _ := doublestar.SplitPattern(filepath.ToSlash(pattern))
	var files []string
	if isPattern(pattern) && !s.Files.Exists(pattern) {
		_ = s.Files.Walk(filepath.FromSlash(folder), func(entry source.Entry) error { // a folder that is not there has no match
			if !entry.IsDir() && doublestar.PathMatchUnvalidated(pattern, entry.Path) {
				files = append(files, entry.Path)
			}
			return nil
		})
	}
	if files == nil {
		return []string{pattern}
	}
	slices.SortStableFunc(files, func(a, b string) int {
		return slices.Compare(strings.Split(filepath.Dir(a), string(filepath.Separator)), strings.Split(filepath.Dir(b), string(filepath.Separator)))
	})
	return files
}

// read returns the files that the helm settings name: beside the chart, at a URL, or as $REF/PATH in another source.
func (s folderSource) read(written *manifest.Node, chart *helm.Chart) ([]*manifest.Source, error) {
	lender, name := s.lender(written.Text)
	place, found := s.locate(written)
	switch {
	case isOpen(name):
		return nil, plan.Unknownf("the name of its values file %s is filled in later", written.Text)
	case found:
	case lender != nil:
		root, err := s.Checkout(repositoryOf(lender), name)
		if err != nil {
			return nil, err
		}
		place = plan.Place{Root: root, Path: filepath.Join(root, name)}
	case remote.IsURL(name):
		text, err := s.Remotes.Get(s.Context(), name)
		file := manifest.NewSource(remote.Redacted(name), text)
		file.Origin = file.Name
		return []*manifest.Source{file}, err
	case strings.Contains(name, "://") || isPattern(name):
		return nil, plan.Unknownf("Argo CD resolves the name of the file %s", name)
	default:
		file, err := plan.FileOfChart(chart, strings.TrimPrefix(path.Clean(name), "/"), written)
		return []*manifest.Source{file}, err
	}
	if !source.Within(place.Root, place.Path) {
		return nil, manifest.Errorf(written.At, "%s leads out of the repository", name).WithHint("copy what it names into the repository")
	}
	var files []*manifest.Source
	for _, path := range s.matching(place.Path) {
		file, err := s.ReadIn(place.Root, path, written)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
