package helm

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/remote"
)

// Limits on one chart with all its subcharts. The size is Helm's own.
const (
	maxChartSize  = 100 << 20
	maxChartDepth = 20
	maxSubcharts  = 2000
)

// An assembler makes charts of files, within the limits.
type assembler struct {
	remote *remote.Fetcher // for what schemas refer to
	size   int
}

// unpack reads a packaged chart. Its files are named after the package.
func (a *assembler) unpack(pack *manifest.Source, depth int) (*Chart, error) {
	unpacked, err := archive.LoadArchiveFiles(bytes.NewReader(pack.Text))
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(pack.Name), "not a packaged chart: %w", err).WithHint("package or download it again")
	}
	files := sources{}
	for _, file := range unpacked {
		source := manifest.NewSource(pack.Name+"/"+file.Name, file.Data)
		source.Origin = cmp.Or(pack.Origin, "chart "+path.Base(pack.Name))
		files[file.Name] = source
		if err := a.count(source); err != nil {
			return nil, err
		}
	}
	return a.assemble(pack.Name, files, depth)
}

func (a *assembler) count(file *manifest.Source) error {
	const perFile = 512 // so that empty files count too
	a.size += perFile + len(file.Text)
	if a.size > maxChartSize {
		return manifest.Errorf(file.At(0, 0), "the chart is larger than %d MiB", maxChartSize>>20).WithHint("list what it does not need in .helmignore")
	}
	return nil
}

// assemble sorts the files of the chart at a place into its parts.
func (a *assembler) assemble(place string, files sources, depth int) (*Chart, error) {
	if files["Chart.yaml"] == nil {
		return nil, manifest.Errorf(manifest.WholeFile(place), "Chart.yaml is missing").WithHint("name the folder that holds the chart")
	}
	chart := &Chart{at: files["Chart.yaml"].At(1, 1), templates: sources{}, files: sources{}, placed: new(once.Map[placedKey, placed])}
	chart.words = sync.OnceValue(chart.readWords)
	if depth > maxChartDepth {
		return nil, manifest.Errorf(chart.at, "subcharts are nested more than %d deep", maxChartDepth)
	}
	if err := chart.readMetadata(files); err != nil {
		return nil, err
	}
	nested := sources{}
	for name, file := range files {
		inCharts, isNested := strings.CutPrefix(name, "charts/")
		switch {
		case name == "Chart.yaml", name == "Chart.lock":
		case (name == "requirements.yaml" || name == "requirements.lock") && chart.metadata.APIVersion != "v1":
		case name == "values.yaml":
			chart.values = file
		case name == "values.schema.json":
			chart.schema = &schemaFile{Source: file, remote: a.remote}
		case strings.HasPrefix(name, "templates/"):
			chart.templates[name] = file
		case isNested && path.Ext(name) != ".prov":
			nested[inCharts] = file
		default:
			chart.files[name] = file
		}
	}
	var err error
	if chart.values != nil {
		chart.defaults, err = manifest.Parse(chart.values)
		if err != nil {
			return nil, err
		}
		if err := requireMaps(chart.defaults); err != nil {
			return nil, err
		}
	}
	chart.subcharts, err = a.assembleSubcharts(place+"/charts/", nested, depth+1)
	return chart, err
}

func (a *assembler) assembleSubcharts(place string, files sources, depth int) ([]*Chart, error) {
	groups := map[string]sources{}
	for name, file := range files {
		first, rest, _ := strings.Cut(name, "/")
		if strings.IndexAny(first, "_.") == 0 {
			continue
		}
		if groups[first] == nil {
			groups[first] = sources{}
		}
		groups[first][rest] = file
	}
	var subcharts []*Chart
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		var subchart *Chart
		var err error
		if pack := groups[name][""]; pack != nil && path.Ext(name) == ".tgz" {
			subchart, err = a.unpack(pack, depth)
		} else {
			subchart, err = a.assemble(place+name, groups[name], depth)
		}
		if err != nil {
			return nil, err
		}
		subcharts = append(subcharts, subchart)
	}
	return subcharts, nil
}
