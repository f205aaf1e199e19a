package render

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

var bareVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(:|^\s*-)( +)\{\{`) })

// pipelinesAsCode parses a file under .tekton/ whose values start with an
// unquoted "{{ revision }}". Pipelines as Code fills those in before it parses;
// here a "$" in front makes them text, which the package tekton takes as unknown.
func pipelinesAsCode(source *manifest.Source) ([]*manifest.Node, bool) {
	if !slices.Contains(strings.Split(filepath.ToSlash(source.Name), "/"), ".tekton") {
		return nil, false
	}
	documents, err := manifest.ParseAs(source, bareVariable().ReplaceAll(source.Text, []byte("$1$2$${{")))
	return documents, err == nil
}
