package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// A Tree is the part of the file system that a chart's links and file:// dependencies may reach.
type Tree struct {
	// Root is its folder. If empty it is the git repository around the chart, or else the chart's parent folder.
	Root string
	// Files are what it is read from. The default is the disk.
	Files *source.FS
}

// Load reads the chart in a folder or a package. Dependencies that its charts
// folder lacks are read from their file:// paths or pulled into the cache.
func (e *Engine) Load(ctx context.Context, place string, tree Tree) (*Chart, error) {
	place, err := filepath.Abs(place)
	if err != nil {
		return nil, err
	}
	tree.Files = cmp.Or(tree.Files, source.Disk(nil))
	if tree.Root == "" {
		tree.Root = filepath.Dir(place)
		if top, known := tree.Files.Repository(place); known {
			tree.Root = top
		}
	}
	if root, err := tree.Files.Resolve(tree.Root); err == nil {
		tree.Root = root.Path
	}
	return e.loaded.Do(localChart{place, tree}, func() (*Chart, error) {
		return (&loader{Engine: e, assembler: assembler{remote: e.Remote}, tree: tree}).load(ctx, place, 0)
	})
}

type localChart struct {
	place string
	tree  Tree
}

// A loader reads one local chart and its local dependencies.
type loader struct {
	*Engine
	assembler
	tree Tree
	// walking has the folders that hold the one in hand.
	walking []string
}

func (l *loader) load(ctx context.Context, place string, depth int) (*Chart, error) {
	info, err := l.tree.Stat(place)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		pack, err := l.read(place)
		if err != nil {
			return nil, err
		}
		return l.unpack(pack, depth)
	}
	rules, err := l.ignoreRules(place)
	if err != nil {
		return nil, err
	}
	files := sources{}
	if err := l.walk(place, "", rules, files); err != nil {
		return nil, err
	}
	chart, err := l.assemble(place, files, depth)
	if err != nil {
		return nil, err
	}
	return chart, l.addMissing(ctx, chart, place, depth)
}

// Stat follows links, but not out of the tree: .Files would show a stranger any file.
// The tree's Root must be free of links.
func (t Tree) Stat(place string) (source.Entry, error) {
	at := manifest.WholeFile(place)
	entry, err := t.Files.Resolve(place)
	if err != nil {
		return entry, manifest.Errorf(at, "%w", err)
	}
	if !source.Within(t.Root, entry.Path) || slices.Contains(strings.Split(source.Relative(t.Root, entry.Path), "/"), ".git") {
		return entry, manifest.Errorf(at, "leads out of the files of %s", t.Root).WithHint("copy what it names into the repository")
	}
	return entry, nil
}

func (l *loader) read(place string) (*manifest.Source, error) {
	read, err := l.tree.Files.Read(place)
	if err != nil {
		return nil, err
	}
	file := manifest.NewSource(read.Name, bytes.TrimPrefix(read.Text, []byte("\ufeff")))
	file.Origin = read.Origin
	return file, l.count(file)
}

// entryInfo is as much of an fs.FileInfo as Helm's ignore rules ask for.
type entryInfo struct {
	fs.FileInfo
	entry source.Entry
}

func (i entryInfo) IsDir() bool { return i.entry.IsDir() }

func (l *loader) ignoreRules(dir string) (*ignore.Rules, error) {
	rules, place := ignore.Empty(), filepath.Join(dir, ignore.HelmIgnore)
	if _, err := l.tree.Stat(place); err == nil {
		file, err := l.read(place)
		if err != nil {
			return nil, err
		}
		rules, err = ignore.Parse(bytes.NewReader(file.Text))
		if err != nil {
			return nil, manifest.Errorf(file.At(0, 0), "%w", err)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

// walk adds the files under a folder of the chart.
func (l *loader) walk(dir, prefix string, rules *ignore.Rules, files sources) error {
	entries, err := l.tree.Files.List(dir)
	if err != nil {
		return err
	}
	folder, _ := l.tree.Files.Resolve(dir) // List has
	if slices.Contains(l.walking, folder.Path) {
		return manifest.Errorf(manifest.WholeFile(dir), "the link leads back to a folder that holds it").WithHint("remove the link")
	}
	l.walking = append(l.walking, folder.Path)
	defer func() { l.walking = l.walking[:len(l.walking)-1] }()
	for _, entry := range entries {
		place, name := filepath.Join(dir, entry.Name()), path.Join(prefix, entry.Name())
		target := entry
		var err error
		if entry.IsLink() && !rules.Ignore(name, entryInfo{entry: entry}) {
			target, err = l.tree.Stat(place)
		}
		switch {
		case err != nil:
		case entry.Name() == ".git" || rules.Ignore(name, entryInfo{entry: target}): // .git can hold a CI token
		case target.IsDir():
			err = l.count(manifest.NewSource(place, nil))
			if err == nil {
				err = l.walk(place, name, rules, files)
			}
		default:
			files[name], err = l.read(place)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addMissing does in memory what `helm dependency build` does on disk.
func (l *loader) addMissing(ctx context.Context, chart *Chart, dir string, depth int) error {
	vendored := chart.subcharts
	for _, wanted := range chart.metadata.Dependencies {
		if slices.ContainsFunc(vendored, func(c *Chart) bool { return c.Name() == wanted.Name }) ||
			slices.ContainsFunc(chart.subcharts, wanted.matches) {
			continue
		}
		var subchart *Chart
		var err error
		switch local, isLocal := strings.CutPrefix(wanted.Repository, "file://"); {
		case wanted.Repository == "":
			err = manifest.Errorf(chart.at, "dependency %s is not in the charts folder", wanted.Name).WithHint("put it there, or give it a repository")
		case isLocal:
			subchart, err = l.load(ctx, filepath.Join(dir, filepath.FromSlash(local)), depth+1)
		default:
			subchart, err = l.Pull(ctx, Reference{Repository: wanted.Repository, Name: wanted.Name, Version: chart.lockedVersion(wanted)})
		}
		if _, placed := errors.AsType[*manifest.Error](err); placed {
			return err
		} else if err != nil {
			return manifest.Errorf(chart.at, "dependency %s: %w", wanted.Name, err)
		}
		chart.subcharts = append(chart.subcharts, subchart)
	}
	return nil
}

// lockedVersion returns the version that Chart.lock chose from a dependency's range, or else the range.
func (c *Chart) lockedVersion(wanted dependency) string {
	for _, locked := range c.locked {
		if locked.Name == wanted.Name && satisfies(locked.Version, wanted.Version) {
			return locked.Version
		}
	}
	return wanted.Version
}

func (d dependency) matches(chart *Chart) bool {
	return chart.Name() == d.Name && satisfies(chart.metadata.Version, d.Version)
}
