package flux

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

// generate returns the kustomization that Flux builds in a folder, or nil if that is the folder's own as it stands.
// It also returns what a folder with no kustomization holds and the source ignores.
func generate(site *plan.Site, spec *manifest.Node, dir string, ignorer *ignorer) (tree *manifest.Node, excluded []string, err error) {
	at := spec.Nearest("path")
	if entry, _ := site.Files.Resolve(dir); !entry.IsDir() {
		return nil, nil, manifest.Errorf(at, "its path is a file, and Flux needs a folder").WithHint("name the file's folder")
	}
	own, refusal := site.Kustomization(dir)
	tree = own
	switch file := kustomizationFile(site, dir); {
	case file != "" && ignorer.ignores(file):
		tree = nil
	case refusal != nil:
		tree = readLoosely(site, file)
		if tree == nil {
			return nil, nil, nil // the build reports it, for the unit that it belongs to
		}
	}
	if tree != nil && tree.Get("resources").IsEmpty() { // Flux's way to keep it from being empty
		tree = tree.With(manifest.NewList(tree.At, manifest.NewString(types.OriginAnnotations, tree.At)), "buildMetadata")
	}
	if tree == nil {
		resources := manifest.NewList(at)
		resources.Children, excluded, err = scan(site, dir, ignorer)
		if err != nil {
			return nil, nil, err
		}
		tree = manifest.NewMap(at).With(resources, "resources")
	}
	for _, names := range [][2]string{{"targetNamespace", "namespace"}, {"namePrefix", "namePrefix"}, {"nameSuffix", "nameSuffix"}, {"buildMetadata", "buildMetadata"}} {
		if value := spec.Get(names[0]); !value.IsEmpty() {
			tree = tree.With(value, names[1])
		}
	}
	for _, component := range spec.Get("components").Items() {
		if _, isRemote := remote.ParseBase(component.Text); isRemote || filepath.IsAbs(component.Text) {
			return nil, nil, manifest.Errorf(component.At, "Flux takes only a component at a relative path").WithHint("list this one in the kustomization")
		}
		if !spec.Get("ignoreMissingComponents").True() || site.Files.Exists(filepath.Join(dir, component.Text)) {
			tree = tree.WithItems("components", component)
		}
	}
	tree = withChanges(tree, spec)
	if tree == own {
		return nil, nil, nil
	}
	return tree, excluded, nil
}

// kustomizationFile returns "" for a folder that has none.
func kustomizationFile(site *plan.Site, dir string) string {
	for _, name := range kustomize.FileNames() {
		if file := filepath.Join(dir, name); site.Files.Exists(file) {
			return file
		}
	}
	return ""
}

// readLoosely returns a kustomization that kustomize refuses as Flux rewrites it, which drops unknown
// fields and allows an empty one. It returns nil if Flux fails on it too.
func readLoosely(site *plan.Site, path string) *manifest.Node {
	entry, err := site.Files.Resolve(path)
	if err != nil || entry.Path != path {
		return nil
	}
	file, err := site.Files.Open(path)
	if err != nil {
		return nil
	}
	documents, err := file.Documents()
	if err != nil {
		return nil
	}
	written := append(slices.Clip(documents), manifest.NewMap(file.Source.At(1, 0)))[0]
	var known types.Kustomization
	if yaml.Unmarshal(written.AsYAML11().JSON(), &known) != nil || len(known.EnforceFields()) > 0 {
		return nil
	}
	tree, err := manifest.FromValue(known, written.At)
	fault := kustomize.CheckShape(written)
	if err != nil || fault == nil && !tree.Without("apiVersion").Without("kind").IsEmpty() {
		return nil
	}
	if fault != nil {
		found := finding.FromError(finding.SilentLoss, fault, written.At)
		found.Severity, found.Key, found.Message = finding.Warning, "kustomization", "kustomize refuses what Flux passes over: "+found.Message
		site.Report(found)
	}
	return tree.PlacedLike(written)
}

// scan lists every YAML file under a folder. A subfolder that has a kustomization is one entry.
func scan(site *plan.Site, dir string, ignorer *ignorer) (resources []*manifest.Node, excluded []string, err error) {
	add := func(path string) {
		resources = append(resources, manifest.NewString("./"+source.Relative(dir, path), manifest.WholeFile(path)))
	}
	err = site.Files.Walk(dir, func(entry source.Entry) error {
		switch extension := filepath.Ext(entry.Path); {
		case !ignorer.takes(entry.Path):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && site.KindOf(entry.Path) == render.Kustomization:
			if !ignorer.ignores(kustomizationFile(site, entry.Path)) {
				add(entry.Path)
				return fs.SkipDir
			}
			excluded = append(excluded, entry.Path)
		case entry.IsDir() || extension != ".yaml" && extension != ".yml":
		case !ignorer.ignores(entry.Path):
			add(entry.Path)
		default:
			excluded = append(excluded, entry.Path)
		}
		return nil
	})
	return resources, excluded, err
}

// withChanges adds the patches and images of a Kustomization or a post-renderer.
func withChanges(tree, spec *manifest.Node) *manifest.Node {
	tree = tree.WithItems("patches", patchesIn(spec)...)
	for _, patch := range spec.Get("patchesStrategicMerge").Items() {
		tree = tree.WithItems("patchesStrategicMerge", manifest.NewString(string(patch.JSON()), patch.At))
	}
	for _, patch := range spec.Get("patchesJson6902").Items() {
		tree = tree.WithItems("patchesJson6902", patch.Only("target").With(manifest.NewString(string(patch.Get("patch").JSON()), patch.At), "patch"))
	}
	for _, image := range spec.Get("images").Items() {
		tree = withImage(tree, image.Only("name", "newName", "newTag", "digest"))
	}
	return tree
}

func patchesIn(spec *manifest.Node) []*manifest.Node {
	var patches []*manifest.Node
	for _, patch := range spec.Get("patches").Items() {
		patch = patch.Only("patch", "target")
		if target := patch.Get("target"); target != nil {
			patch = patch.With(target.Only("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"), "target")
		}
		patches = append(patches, patch)
	}
	return patches
}

// withImage merges an entry into that of the same name. A tag and a digest are replaced together.
func withImage(tree, image *manifest.Node) *manifest.Node {
	images := tree.Get("images")
	i := slices.IndexFunc(images.Items(), func(old *manifest.Node) bool { return old.Get("name").String() == image.Get("name").String() })
	if i < 0 {
		return tree.WithItems("images", image)
	}
	old := images.Index(i)
	if cmp.Or(image.Get("newTag").String(), image.Get("digest").String()) != "" {
		old = old.Without("newTag").Without("digest")
	}
	for _, field := range image.Fields() {
		if field.String() != "" {
			old = old.With(field, field.Key)
		}
	}
	return tree.With(images.WithChild(i, old), "images")
}
