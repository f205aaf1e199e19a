package flux

import (
	"cmp"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// An artifact is a GitRepository, an OCIRepository or a Bucket that holds folders.
type artifact struct {
	plan.Source
	// object has no Node if the input lacks it.
	object manifest.Object
	// folders, if there are any, are all that it takes of the repository.
	folders []string
}

func artifactOf(site *plan.Site, owner manifest.Object, reference *manifest.Node) artifact {
	id := referent(site, owner, reference)
	object, _ := site.Get(id)
	a := artifact{object: object, folders: object.Get("spec", "sparseCheckout").Strings()}
	a.Ours = id.Name == "" || id.Name == bootstrapName || object.Node == nil && isBootstrap(site, id.Name)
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
