package flux

import (
	"path"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

const externalArtifact = "ExternalArtifact"

// originOf follows a folder of an ExternalArtifact through the ArtifactGenerator that copies it there, to a source and a path.
// The path is empty if it has told the site why that cannot be done. See https://fluxcd.io/flux/components/source/artifactgenerators/.
func originOf(site *plan.Site, id manifest.ID, folder string) (artifact, string) {
	isNamed := func(node *manifest.Node) bool { return node.Get("name").String() == id.Name }
	generators := site.All("source.extensions.fluxcd.io", "ArtifactGenerator", id.Name, func(generator manifest.Object) bool {
		return generator.Namespace() == id.Namespace && slices.ContainsFunc(generator.Get("spec", "artifacts").Items(), isNamed)
	})
	if len(generators) == 0 {
		return artifact{Source: plan.Source{Artifact: true}}, folder
	}
	spec := generators[0].Get("spec")
	generated := spec.Get("artifacts").Index(slices.IndexFunc(spec.Get("artifacts").Items(), isNamed))
	origin, folders, ok := trace(generated.Get("copy").Items(), folder)
	if !ok {
		site.Abandon(generated.Nearest("copy"), "its ArtifactGenerator does more than copy the folders of one folder")
		return artifact{}, ""
	}
	alias, origin, _ := strings.Cut(strings.TrimPrefix(origin, "@"), "/")
	i := slices.IndexFunc(spec.Get("sources").Items(), func(source *manifest.Node) bool { return source.Get("alias").String() == alias })
	if i < 0 {
		site.Abandon(generated.At, "its ArtifactGenerator copies from no source of its own")
		return artifact{}, ""
	}
	from := artifactOf(site, generators[0], spec.Get("sources").Index(i))
	from.folders = folders
	return from, path.Clean(origin)
}

// trace returns where a folder of an artifact comes from, as @alias/path, and the folders that are copied. The working
// copy can be used in place of an artifact that is one of its folders, or some of that folder's own under their names.
func trace(copies []*manifest.Node, folder string) (origin string, folders []string, ok bool) {
	folder = path.Join("/", folder)
	var top string
	for _, operation := range copies {
		from, to, isPlain := foldersOf(operation)
		if !isPlain {
			return "", nil, false
		}
		_, copied, _ := strings.Cut(from, "/")
		folders = append(folders, path.Clean(copied))
		own, keepsName := strings.CutSuffix(from, to)
		switch rest, isInside := strings.CutPrefix(folder+"/", to); {
		case keepsName && (top == "" || own == top):
			top = own
		case len(copies) == 1 && isInside:
			return from + rest, folders, true
		case len(copies) == 1 && strings.HasPrefix(to, strings.TrimSuffix(folder, "/")+"/"): // Flux finds it there, alone
			return from, folders, true
		default:
			return "", nil, false
		}
	}
	return top + folder, folders, true
}

// foldersOf returns the two ends of a copy of a whole folder, as @alias/path/ and /path/. As with cp, DIR/ is put under its own name, and DIR/** is not.
func foldersOf(operation *manifest.Node) (from, to string, isPlain bool) {
	from, isContents := strings.CutSuffix(operation.Get("from").String(), "**")
	to, inArtifact := strings.CutPrefix(operation.Get("to").String(), "@artifact")
	if _, copied, _ := strings.Cut(from, "/"); !isContents {
		to += "/" + path.Base(copied)
	}
	to = strings.TrimSuffix(path.Clean(to), "/") + "/"
	return from, to, len(operation.Fields()) == 2 && inArtifact && strings.HasSuffix(from, "/") && !strings.ContainsAny(from, "*?[{")
}
