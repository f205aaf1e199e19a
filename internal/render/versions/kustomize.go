package versions

// Kustomize is the tool. 5.8.3 builds as 5.8.2 does.
var Kustomize = &Tool{
	Name: "kustomize", Setting: "kustomizeVersion", Flag: "kustomize-version",
	Default: Version{5, 8, 1}, Oldest: Version{5, 8, 1},
	InUse:  []Version{{5, 8, 1}, {5, 8, 3}},
	newest: []Version{{5, 7, 1}, {5, 8, 3}},
}

const kustomizeSource = "https://github.com/kubernetes-sigs/kustomize/blob/api/v0.21.2/"

func since582(text, file string) *Change {
	return &Change{Kustomize, "since kustomize 5.8.2, " + text, kustomizeSource + file, since(Version{5, 8, 2})}
}

// The changes of kustomize.
var (
	NamespaceLeftToCharts = &Change{Kustomize, "since kustomize 5.8, namespace is passed to a chart, and no longer set on its objects",
		kustomizeSource + "api/internal/builtins/NamespaceTransformer.go", since(Version{5, 8, 0})}
	ClaimTemplatesApart = since582("includeTemplates leaves a StatefulSet's volumeClaimTemplates to includeVolumeClaimTemplates",
		"api/internal/konfig/builtinpluginconsts/volumeclaimmetadatalabels.go")
	StringDataMerged = since582("a generator that merges into a Secret keeps the keys of its stringData",
		"api/resmap/reswrangler.go")
	CronJobImageVolumes = since582("images also changes the image volumes of a CronJob",
		"api/internal/konfig/builtinpluginconsts/images.go")
	AnyDigest = since582("images also matches an image with a digest other than sha256",
		"api/internal/image/image.go")
	BadImagePatternIgnored = since582("an entry of images whose name is no valid regular expression matches nothing",
		"api/internal/image/image.go")
	DelimiterInDocuments = since582("a replacement into YAML or JSON within a string obeys delimiter and index",
		"api/filters/replacement/replacement.go")
	AmbiguousBaseRefused = since582("a base or component may not have .. within a name of its path",
		"api/internal/loader/fileloader.go")
	ChartNameAsFlagRefused = since582("a chart's name may not start with a hyphen",
		"api/internal/builtins/HelmChartInflationGenerator.go")
	AdmissionPoliciesClusterScoped = since582("a ValidatingAdmissionPolicy and its binding are known to have no namespace",
		"kyaml/openapi/openapi.go")
)
