package settings

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// wholeRun lists the flags that cannot differ from one root to another.
var wholeRun = []string{"offline", "allowUnchecked"}

// validate checks what the types cannot, and makes the file's paths absolute.
func (f *File) validate() error {
	tree := f.tree
	if err := f.resolve(&f.Flags, tree); err != nil {
		return err
	}
	for i, pattern := range f.Ignore {
		if err := checkPattern(pattern, item(tree, "ignore", i).Position()); err != nil {
			return err
		}
	}
	for i := range f.Paths {
		entry, node := &f.Paths[i], item(tree, "paths", i)
		if entry.Match == "" {
			return manifest.Errorf(node.At, "an entry of paths needs a pattern").WithHint("add match: overlays/prod")
		}
		if err := checkPattern(entry.Match, node.Nearest("match")); err != nil {
			return err
		}
		if err := f.resolvePart(&entry.Flags, node); err != nil {
			return err
		}
	}
	for i := range f.Clusters {
		entry, node := &f.Clusters[i], item(tree, "clusters", i)
		if entry.Name == "" {
			return manifest.Errorf(node.At, "an entry of clusters needs a name").WithHint("add name: prod")
		}
		if field := cmp.Or(node.Get("values"), node.Get("set")); field != nil {
			return manifest.Errorf(field.At, "%s is for a chart that no deployer installs", field.Key).WithHint("move it to an entry of paths")
		}
		if err := f.resolvePart(&entry.Flags, node); err != nil {
			return err
		}
	}
	return nil
}

// resolvePart is resolve for the flags of some roots.
func (f *File) resolvePart(flags *Flags, node *manifest.Node) error {
	for _, key := range wholeRun {
		if node.Get(key) != nil {
			return manifest.Errorf(node.Nearest(key), "%s holds for the whole run", key).WithHint("move it to the top level")
		}
	}
	return f.resolve(flags, node)
}

// item returns an item of a list, which may be written as its only item.
func item(parent *manifest.Node, key string, i int) *manifest.Node {
	if list := parent.Get(key); !list.Is(manifest.List) {
		return list
	}
	return parent.Get(key, strconv.Itoa(i))
}

func (f *File) resolve(flags *Flags, node *manifest.Node) error {
	if _, err := semver.NewVersion(flags.FluxVersion); err != nil && flags.FluxVersion != "" {
		return manifest.Errorf(node.Nearest("fluxVersion"), "%q is no version of Flux", flags.FluxVersion).WithHint("write one such as 2.9")
	}
	if _, err := semver.NewVersion(flags.TektonVersion); flags.TektonVersion != "" && (err != nil || !strings.Contains(flags.TektonVersion, ".")) {
		return manifest.Errorf(node.Nearest("tektonVersion"), "%q is no version of Tekton Pipelines", flags.TektonVersion).WithHint("write one such as 1.16")
	}
	if !slices.Contains([]string{"", RootOnly, NoRestrictions}, flags.LoadRestrictor) {
		return manifest.Errorf(node.Nearest("loadRestrictor"), "unknown load restrictor %q", flags.LoadRestrictor).
			WithHint("write %s or %s", RootOnly, NoRestrictions)
	}
	if !slices.Contains([]string{"", ArgoSidecar, ArgoDropIn}, flags.ArgoCDDecryption) {
		return manifest.Errorf(node.Nearest("argocdDecryption"), "argocdDecryption cannot be %q", flags.ArgoCDDecryption).
			WithHint("write %s or %s", ArgoDropIn, ArgoSidecar)
	}
	lists := []struct {
		key   string
		paths []string
	}{{"cluster", flags.Cluster}, {"images", flags.Images}, {"schemas", flags.Schemas}, {"values", flags.Values}}
	for _, list := range lists {
		for i, name := range list.paths {
			at := item(node, list.key, i).Position()
			if list.key == "cluster" && name == "live" {
				return manifest.Errorf(at, "a repository may not choose the live cluster").
					WithHint("give --cluster live on the command line, or commit the output of landfall snapshot")
			}
			path := filepath.Join(f.Dir, filepath.FromSlash(name))
			switch {
			case name == "":
				return manifest.Errorf(at, "an entry of %s is empty", list.key).WithHint("remove it")
			case filepath.IsAbs(name) || !f.Holds(path):
				return manifest.Errorf(at, "%s is outside the repository", name).WithHint("give --%s on the command line", list.key)
			case f.files.Exists(path), list.key == "images" && source.Disk(nil).Exists(path): // git seldom holds images
				list.paths[i] = path
			case list.key != "cluster" || !looksLikeProfile(name):
				return manifest.Errorf(at, "%s does not exist", name).WithHint("paths start at the folder of %s", Name)
			}
		}
	}
	return nil
}

// looksLikeProfile tells "openshift-4.20" from a path. Package cluster knows the real names.
func looksLikeProfile(name string) bool {
	return !strings.ContainsAny(name, `/\`) && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}
