package versions

// Helm is the tool.
var Helm = &Tool{
	Name: "Helm", Setting: "helmVersion", Flag: "helm-version",
	Default: Version{4, 2, 0}, Oldest: Version{3, 18, 5},
	InUse:  []Version{{3, 19, 4}, {4, 2, 0}, {4, 3, 3}},
	newest: []Version{{3, 17, 4}, {3, 18, 6}, {3, 19, 5}, {3, 20, 2}, {3, 22, 2}, {4, 0, 5}, {4, 1, 4}, {4, 2, 4}, {4, 3, 3}},
}

const helmSource = "https://github.com/helm/helm/blob/"

var helm4 = Version{4, 0, 0}

// inBoth is for a change that came to Helm 3 and to Helm 4 apart.
func inBoth(three, four Version) []span { return []span{{three, helm4}, {from: four}} }

// The changes of Helm's values.
var (
	ValuesReadAsStream = &Change{Helm, "since Helm 4, every document of a values file counts, and its last line is ended",
		helmSource + "v4.0.0/pkg/chart/v2/loader/load.go", since(helm4)}
	NullsReachSubcharts = &Change{Helm, "since Helm 3.17.1, a null over a parent's value for a subchart removes the subchart's default too",
		helmSource + "v3.17.1/pkg/chartutil/coalesce.go", since(Version{3, 17, 1})}
	StrayNullsDropped = &Change{Helm, "Helm 3.19.5 to 3.20.0 and 4.0.0 to 4.1.2 drop a null in a map of the defaults that lacks its key",
		helmSource + "v3.19.5/pkg/chartutil/coalesce.go", []span{{Version{3, 19, 5}, Version{3, 20, 1}}, {helm4, Version{4, 1, 3}}}}
	NullOverNullKept = &Change{Helm, "since Helm 3.20.1 and 4.1.3, a null over a default of null stays",
		helmSource + "v3.20.1/pkg/chartutil/coalesce.go", inBoth(Version{3, 20, 1}, Version{4, 1, 3})}
	DefaultNullsDropped = &Change{Helm, "since Helm 4.2, a null in a chart's values.yaml is dropped, and removes no default of a subchart",
		helmSource + "v4.2.0/pkg/chart/common/util/coalesce.go", since(Version{4, 2, 0})}
)

// The changes of Helm's check of values.schema.json.
var (
	NewSchemaDrafts = &Change{Helm, "since Helm 3.18.5, a schema that names no draft is of 2020-12, in which format is not checked",
		helmSource + "v3.18.5/pkg/chartutil/jsonschema.go", since(Version{3, 18, 5})}
	SchemaURNsAllowed = &Change{Helm, "Helm 3.18.5 to 3.19.0, 4.0.0 and 4.0.1 refuse a schema with a $ref to a urn:",
		helmSource + "v3.19.1/pkg/chartutil/jsonschema.go", inBoth(Version{3, 19, 1}, Version{4, 0, 2})}
	OutsideRefsRefused = &Change{Helm, "since Helm 3.22.2 and 4.3.3, a schema may have no $ref to a URL or a file",
		helmSource + "v4.3.3/pkg/chart/common/util/jsonschema.go", inBoth(Version{3, 22, 2}, Version{4, 3, 3})}
)

// The changes of Helm's templates and their output.
var (
	PrettyYAMLFunctions = &Change{Helm, "toYamlPretty and fromToml came with Helm 3.17",
		helmSource + "v3.17.0/pkg/engine/funcs.go", since(Version{3, 17, 0})}
	MustToYAMLFunction = &Change{Helm, "mustToYaml came with Helm 4",
		helmSource + "v4.0.0/pkg/engine/funcs.go", since(helm4)}
	MustToTOMLFunction = &Change{Helm, "mustToToml came with Helm 4.2",
		helmSource + "v4.2.0/pkg/engine/funcs.go", since(Version{4, 2, 0})}
	DurationFunctions = &Change{Helm, "durationSeconds and its kin came with Helm 4.3",
		helmSource + "v4.3.0/pkg/engine/funcs.go", since(Version{4, 3, 0})}
	ChartIsMap = &Change{Helm, "since Helm 4, .Chart is a map, in which a key that it lacks is no error",
		helmSource + "v4.0.0/pkg/engine/engine.go", since(helm4)}
	IsHelm4 = &Change{Helm, "a template can tell Helm 3 from Helm 4 by .Capabilities.HelmVersion, and by the names of types",
		helmSource + "v4.0.0/pkg/chart/common/capabilities.go", since(helm4)}
	WebhooksOrdered = &Change{Helm, "since Helm 4, webhook configurations come before the kinds that Helm does not know",
		helmSource + "v4.0.0/pkg/release/v1/util/kind_sorter.go", since(helm4)}
	FileEndsKept = &Change{Helm, "since Helm 4.2, the blank lines that end a template's output stay, and may be part of a block of text",
		helmSource + "v4.2.0/pkg/release/v1/util/manifest.go", since(Version{4, 2, 0})}
	DocumentEndsKept = &Change{Helm, "since Helm 4.2.4, the blank lines before a --- stay, and may be part of a block of text",
		helmSource + "v4.2.4/pkg/release/v1/util/manifest.go", since(Version{4, 2, 4})}
)
