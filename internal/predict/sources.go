package predict

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// sources remembers which scripts are written inside a manifest, so that a
// finding can point at the line that the user would edit.
type sources struct {
	embedded map[*manifest.Source]embedding
	// arguments are the items of the container's command and args.
	arguments []*manifest.Node
}

type embedding struct {
	at           manifest.Position // of the value that holds the script
	confidential bool              // no line of it may be shown
	preamble     int               // lines that are in the script, but not in the manifest
}

func (c *container) source(file kernel.Info, content kernel.Content) *manifest.Source {
	source := manifest.NewSource(file.Path, content.Data)
	if c.sources.embedded == nil {
		c.sources.embedded = map[*manifest.Source]embedding{}
	}
	switch script := c.Container.Script; {
	case script != nil && file.Path == script.Path:
		source.Name, source.Origin = "script", c.Title()
		c.sources.embedded[source] = embedding{at: script.At, preamble: script.Preamble}
	case content.Source != nil:
		source.Origin = "volume " + file.Mount.Name
		c.sources.embedded[source] = embedding{at: content.Source.At, confidential: content.Confidential}
	case file.Origin == kernel.FromImage:
		source.Origin = "image " + c.Spec.Image
	default:
		source.Origin = "written at run time"
		if c.hasConfidentialScript() { // of which this may be a copy
			c.sources.embedded[source] = embedding{confidential: true}
		}
	}
	return source
}

func (c *container) hasConfidentialScript() bool {
	return slices.ContainsFunc(c.Pod.Volumes, func(volume *node.Volume) bool {
		return slices.ContainsFunc(volume.Files, func(file node.File) bool { return file.Content.Confidential })
	})
}

// place moves a position in a script to the manifest, if the script is written there.
func (s *sources) place(at manifest.Position) manifest.Position {
	holder, embedded := s.embedded[at.Source]
	if holder.confidential {
		return holder.at
	}
	if at.File() == dryrun.CommandSource {
		at.Source.Origin = "as it is run"
		first := at.Source.Line(1)
		if i := slices.IndexFunc(s.arguments, func(n *manifest.Node) bool { return first != "" && strings.HasPrefix(n.String(), first) }); i >= 0 {
			holder, embedded = embedding{at: s.arguments[i].At}, true
		}
	}
	if !embedded || !holder.at.Known() {
		return at
	}
	// In a block the text starts on the next line. Parameters may have changed the rest of a line.
	line := at.Source.Line(at.Line)
	start := strings.Fields(line + " .")[0]
	for _, number := range []int{holder.at.Line + at.Line - holder.preamble, holder.at.Line} {
		written := holder.at.Source.Line(number)
		if column := strings.Index(written, line); column >= 0 {
			return holder.at.Source.At(number, column+at.Column)
		}
		if strings.HasPrefix(strings.TrimSpace(written), start) && number != holder.at.Line {
			return holder.at.Source.At(number, strings.Index(written, start)+1)
		}
	}
	return at
}
