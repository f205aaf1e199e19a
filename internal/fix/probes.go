package fix

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A valueEdit is a change at one key of a chart's values.
type valueEdit struct {
	key   yamledit.Path
	verb  verb
	value any
}

// A probe is a guess at the edits of a chart's values that bring a change about. Only rendering tells.
type probe []valueEdit

// A prober guesses for one change.
type prober struct {
	change
	chart *manifest.ChartOrigin
	// keys are those that the field's template names, from the field's line on, and then those that have values.
	keys []yamledit.Path
	// template is the text that wrote the field, or its nearest parent.
	template string
}

var (
	valueReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.Values((?:\.\w+)+)`) })
	fieldReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(\w+)`) })
)

// probesFor lists the guesses, likeliest first.
func probesFor(c change, chart *manifest.ChartOrigin) []probe {
	p := &prober{change: c, chart: chart}
	if at := c.object.Nearest(c.path...); at.Known() {
		lines := strings.SplitAfter(string(at.Source.Text), "\n")
		split := min(max(0, at.Line-2), len(lines))
		p.template = strings.Join(slices.Concat(lines[split:], lines[:split]), "")
		for _, match := range valueReference().FindAllStringSubmatch(p.template, -1) {
			p.keys = append(p.keys, subchartOf(at.File(), c.units[0].Path).Join(strings.Split(match[1], ".")[1:]...))
		}
	}
	p.keys = distinctKeys(slices.Concat(p.keys, keysIn(chart.Values, nil), keysIn(chart.Defaults, nil)))
	if c.verb == switchOff {
		return p.switches()
	}
	// A library chart reads its parent's values, which need not list them. These are the names that `helm create` gives.
	customary := []yamledit.Path{{"podSecurityContext"}, {"securityContext"}}
	p.keys = distinctKeys(slices.Concat(p.keys, p.nestedKeys(), customary))
	return p.guesses()
}

func distinctKeys(keys []yamledit.Path) []yamledit.Path {
	return once.DropRepeatsBy(keys, func(key yamledit.Path) string { return strings.Join(key, "\x00") })
}

// guesses tries each key that resembles the field or a map around it. A key for the whole spec is a last resort.
func (p *prober) guesses() []probe {
	var near, blocks, far []probe
	if len(p.chart.Key) > 0 && p.node() != nil {
		near = p.at(p.chart.Key)
	}
	for _, key := range p.keys {
		for depth, field := range slices.Backward(p.path) {
			if isIndex(field) {
				break
			}
			switch path := key.Join(p.path[depth+1:]...); {
			case !standsFor(key, field):
			case field == "spec" || field == "template":
				far = append(far, p.at(path)...)
			default:
				if !slices.Equal(path, p.chart.Key) {
					near = append(near, p.switchedOn(key, p.at(path))...)
				}
				blocks = append(blocks, p.replacements(key, depth)...)
			}
		}
	}
	if at := p.object.Nearest(p.path...); p.node().IsScalar() && len(p.chart.Key) == 0 && at.Known() && isLiteral(at.Source.Line(at.Line), p.node()) {
		return blocks
	}
	return slices.Concat(near, blocks, far)
}

func isIndex(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}

// at makes the change itself at a key. To remove the default of a subchart takes a null.
func (p *prober) at(key yamledit.Path) []probe {
	probes := []probe{{{key, p.verb, p.value}}}
	if p.verb == unset && slices.Equal(key, p.chart.Key) {
		probes = append(probes, probe{{key, set, nil}})
	}
	return probes
}

// switchedOn turns on a block that has "enabled: false", which may be all that it takes.
func (p *prober) switchedOn(block yamledit.Path, probes []probe) []probe {
	enabled := block.Join("enabled")
	if value := p.valueAt(enabled); !value.Is(manifest.Bool) || value.True() || p.verb == unset || p.verb == removeItem {
		return probes
	}
	on := valueEdit{enabled, set, true}
	return []probe{{on}, append(probe{on}, probes[0]...)}
}

func (p *prober) valueAt(key yamledit.Path) *manifest.Node {
	if own := p.chart.Values.Get(key...); own != nil {
		return own
	}
	return p.chart.Defaults.Get(key...)
}

// replacements are for an empty key that takes the place of a block which the template has built in.
// It must repeat the rest of that block, and hold something even if nothing is left.
func (p *prober) replacements(key yamledit.Path, depth int) []probe {
	block, inside := p.object.Get(p.path[:depth+1]...), p.path[depth+1:]
	if len(block.Fields()) == 0 || len(inside) == 0 || len(p.valueAt(key).Fields()) > 0 || p.valueAt(key).IsScalar() && !p.valueAt(key).IsNull() {
		return nil
	}
	whole, changed := valueEdit{key, set, block.Value()}, valueEdit{key.Join(inside...), p.verb, p.value}
	if p.verb != unset || len(block.Fields()) > 1 || len(inside) > 1 {
		return []probe{{whole, changed}}
	}
	harmless := yamledit.Map{"fsGroupChangePolicy", "Always"} // the defaults of a pod and of a container
	if depth > 0 && isIndex(p.path[depth-1]) {
		harmless = yamledit.Map{"privileged", false}
	}
	return []probe{{{key, set, yamledit.Map{inside[0], nil}}}, {{key, set, harmless}}}
}

// nestedKeys is for a template that takes a container or a pod from a nested map, and so never names its keys
// in full. It joins the maps that have its name or its image to the names that the template reads.
func (p *prober) nestedKeys() (keys []yamledit.Path) {
	top := len(p.path) - 1
	for top > 0 && !isIndex(p.path[top-1]) && p.path[top-1] != "spec" {
		top--
	}
	holder, names := p.object.Get(p.path[:top]...), []string{p.path[top]}
	for _, match := range fieldReference().FindAllStringSubmatch(p.template, -1) {
		if resembles(match[1], p.path[top]) {
			names = append(names, match[1])
		}
	}
	var homes []yamledit.Path
	for _, key := range p.keys {
		switch last, value := key[len(key)-1], p.valueAt(key); {
		case value.Is(manifest.Map) && (last == holder.Get("name").String() || last == p.object.Name()),
			last == "merge" && holder.Get("image") != nil && standsFor(key, "container"):
			homes = append(homes, key)
		case mentions(last, "image", "repository") && value.String() != "" && hasImage(holder, value.String()):
			for depth := len(key) - 1; depth > 0; depth-- {
				homes = append(homes, key[:depth])
			}
		}
	}
	for _, home := range distinctKeys(homes) {
		for _, name := range once.DropRepeats(names) {
			keys = append(keys, home.Join(name))
		}
	}
	return keys
}

// hasImage reports whether the image of a container, or of one in a pod's spec, has some text in its name.
func hasImage(holder *manifest.Node, text string) bool {
	return slices.ContainsFunc(slices.Concat([]*manifest.Node{holder}, holder.Get("containers").Items()), func(container *manifest.Node) bool {
		return strings.Contains(container.Get("image").String(), text)
	})
}

// switches turns off each value that is true: first those named for an init container, then those of its template from its line back.
func (p *prober) switches() []probe {
	var named, others []probe
	for _, key := range p.keys {
		text := strings.Join(key, ".")
		switch off := (probe{{key, set, false}}); {
		case !p.valueAt(key).True():
		case mentions(text, "init", "chown", "owner", "permission", strings.ReplaceAll(p.node().Get("name").String(), "-", "")):
			named = append(named, off)
		case strings.Contains(p.template, key[len(key)-1]) && (len(key) == 1 || strings.Contains(p.template, key[len(key)-2])):
			others = append(others, off)
		}
	}
	return append(named, others...)
}

// isLiteral reports whether a template's line spells a field out, so that no value gives it.
func isLiteral(line string, field *manifest.Node) bool {
	return strings.Contains(line, field.Key) && !strings.Contains(line, "{{")
}

func keysIn(values *manifest.Node, path yamledit.Path) []yamledit.Path {
	var keys []yamledit.Path
	for _, field := range values.Fields() {
		keys = append(append(keys, path.Join(field.Key)), keysIn(field, path.Join(field.Key))...)
	}
	return keys
}

// standsFor reports whether a key is named for a field. Under such a name, securityContext.pod and podTemplate.merge are too.
func standsFor(key yamledit.Path, field string) bool {
	last := key[len(key)-1]
	return resembles(last, field) || len(key) > 1 && slices.Contains([]string{"pod", "container", "merge"}, last) && resembles(key[len(key)-2], field)
}

// resembles matches containerSecurityContext to securityContext, and extraEnvVars to env.
func resembles(key, field string) bool {
	return strings.Contains(strings.ToLower(key), strings.ToLower(field))
}

// subchartOf returns the path of the values that a template of a unit sees.
func subchartOf(template, unitPath string) yamledit.Path {
	var path yamledit.Path
	folders := strings.Split(filepath.ToSlash(strings.TrimPrefix(template, unitPath)), "/")
	for i, folder := range folders[:len(folders)-1] {
		if folder == "charts" {
			path = path.Join(folders[i+1])
		}
	}
	return path
}
