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
	// The working copy can stand in for an artifact that is one of its folders, or some of that folder's own.
	var top string
	var folders []string
	for _, operation := range generated.Get("copy").Items() {
		own, plain := topOfCopy(operation)
		if !plain || top != "" && own != top {
			site.Abandon(operation.At, "its ArtifactGenerator does more than copy the folders of one folder")
			return artifact{}, ""
		}
		_, copied, _ := strings.Cut(operation.Get("from").String(), "/")
		top, folders = own, append(folders, path.Dir(copied))
	}
	alias, top, _ := strings.Cut(strings.TrimPrefix(top, "@"), "/")
	i := slices.IndexFunc(spec.Get("sources").Items(), func(source *manifest.Node) bool { return source.Get("alias").String() == alias })
	if i < 0 {
		site.Abandon(generated.At, "its ArtifactGenerator copies from no source of its own")
		return artifact{}, ""
	}
	from := artifactOf(site, generators[0], spec.Get("sources").Index(i))
	from.folders = folders
	return from, path.Join(".", top, folder)
}

// topOfCopy returns the folder, as @alias/path/, that a copy puts at the top of the artifact, if it copies a whole folder and keeps its name.
func topOfCopy(operation *manifest.Node) (string, bool) {
	from, isTree := strings.CutSuffix(operation.Get("from").String(), "**")
	to, inArtifact := strings.CutPrefix(operation.Get("to").String(), "@artifact/")
	top, keepsName := strings.CutSuffix(from, to)
	plain := len(operation.Fields()) == 2 && !strings.ContainsAny(from, "*?[{")
	return top, plain && isTree && inArtifact && keepsName && strings.HasSuffix(top, "/")
}
