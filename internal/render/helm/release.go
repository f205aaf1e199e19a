package helm

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// A Release is what `helm template` takes besides the chart.
type Release struct {
	At           manifest.Position // where it is declared, for errors that have no better place
	Name         string            // default: release-name
	NameTemplate string
	Namespace    string // default: default

	// Version is the release of Helm to render as.
	Version versions.Version

	// Defaults, unless nil, are maps that take the place of the chart's values.yaml, as Flux's valuesFiles do. A later one wins.
	Defaults []*manifest.Node
	Values   []*manifest.Node // maps; a later one wins
	Set      []Setting        // these win over Values
	// Editable is the user's map of values in which a change would take effect.
	Editable *manifest.Node
	// Decrypted says which of Values and Set no error may show: those at these lines, or in these whole files.
	Decrypted []manifest.Position

	KubeVersion string // default: DefaultKubeVersion
	APIVersions []string
	// ExactAPIs says that APIVersions is a cluster's whole list, as in an install. Otherwise it adds to Helm's own.
	ExactAPIs bool
	Cluster   Cluster // may be nil

	IncludeCRDs, SkipHooks, SkipTests, SkipSchema bool

	laterValues []*manifest.Node // those of Values that are not the first document of their file
}

// AddValues puts the documents of a file, which may be encrypted, above the values so far.
func (r *Release) AddValues(ctx context.Context, secrets *secret.Reader, file *manifest.Source) error {
	documents, _, err := secrets.Documents(ctx, file)
	r.Values = append(r.Values, documents...)
	r.laterValues = append(r.laterValues, documents[min(1, len(documents)):]...)
	switch encrypted := sops.MayBeEncrypted(file.Text); {
	case encrypted && secrets.Mode() == secret.Decrypt:
		r.Decrypted = append(r.Decrypted, file.At(0, 0))
	case !encrypted && len(documents) > 0 && file.Origin == "":
		r.Editable = last(documents)
	}
	return err
}

// sharedObjects returns .Release and .Capabilities, if the chart can be installed with them.
func (c *Chart) sharedObjects(ctx context.Context, release Release, turn sync.Locker) (table, Installation, error) {
	at := cmp.Or(release.At, c.at)
	if c.IsLibrary() {
		return nil, Installation{}, manifest.Errorf(at, "%s is a library chart, which has no objects", c.Name()).WithHint("render a chart that depends on it")
	}
	name, err := release.name(ctx, at, turn)
	if err != nil {
		return nil, Installation{}, err
	}
	cluster, err := newCapabilities(release.Version, release.KubeVersion, release.APIVersions, release.ExactAPIs)
	if err != nil {
		return nil, Installation{}, manifest.Errorf(at, "%w", err)
	}
	if needed := c.metadata.KubeVersion; needed != "" && !satisfies(cluster.KubeVersion.String(), needed) {
		return nil, Installation{}, manifest.Errorf(at, "chart %s needs Kubernetes %s, not %s", c.Name(), needed, cluster.KubeVersion.Version).
			WithHint("name the cluster's version, or use another version of the chart")
	}
	installation, err := c.begin(ctx, release, name)
	return table{"Capabilities": cluster, "Release": table{
		"Name": name, "Namespace": cmp.Or(release.Namespace, "default"),
		"IsInstall": !installation.Upgrade, "IsUpgrade": installation.Upgrade, "Revision": installation.Revision, "Service": "Helm",
	}}, installation, err
}

func (r Release) name(ctx context.Context, at manifest.Position, turn sync.Locker) (string, error) {
	name := cmp.Or(r.Name, "release-name")
	if r.NameTemplate != "" {
		if r.Name != "" {
			return "", manifest.Errorf(at, "the release has both a name and a name template").WithHint("remove one of them")
		}
		ctx, cancel := limited(ctx, turn)
		defer cancel()
		set, err := newRun(ctx, &edition{version: r.Version}).parse(nil)
		if err == nil {
			name, err = set.tpl(r.NameTemplate, nil)
		}
		if err != nil {
			return "", manifest.Errorf(at, "name template: %w", err)
		}
	}
	const maxLength = 53
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(name) > maxLength || strings.Trim(label, "-") != label || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return "", manifest.Errorf(at, "%q is not a valid release name", name).WithHint("use at most %d lower-case letters, digits, dots and hyphens", maxLength)
		}
	}
	return name, nil
}
