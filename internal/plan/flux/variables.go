package flux

import (
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/secret"
	"landfall/internal/workload"
)

// variables are those of one Kustomization's postBuild.
type variables struct {
	values map[string]*manifest.Node
	// sealed are those that are set, to what cannot be read here.
	sealed map[string]bool
	// unread is a source that may set any variable. If it is optional, a default is still the likeliest value.
	unread   *manifest.Node
	optional bool
	secret   map[string]bool
}

func variablesOf(site *plan.Site, object manifest.Object) variables {
	v := variables{values: map[string]*manifest.Node{}, sealed: map[string]bool{}, secret: map[string]bool{}, optional: true}
	settings := object.Get("spec", "postBuild")
	for _, reference := range settings.Get("substituteFrom").Items() {
		holder, _ := site.Get(referent(site, object, reference))
		data := plan.Data(holder)
		// One with no data is there for a controller to fill.
		if len(data) == 0 || data[secret.Placeholder] != nil {
			v.unread, v.optional = reference, v.optional && holder.Node == nil && reference.Get("optional").True()
			delete(data, secret.Placeholder)
		}
		for name, value := range data {
			v.values[name], v.secret[name] = value, holder.Kind() == "Secret"
			v.sealed[name] = plan.IsSealed(value.Text) || workload.HasUnknown(value.Text)
		}
	}
	for _, field := range settings.Get("substitute").Fields() {
		v.values[field.Key], v.sealed[field.Key], v.secret[field.Key] = field, false, false
	}
	return v
}

func (v variables) names() []string { return slices.Sorted(maps.Keys(v.values)) }

// A mode says what Flux does with a variable that has no value and no default.
type mode int

const (
	modeUnknown mode = iota
	lenient          // it becomes empty
	strict           // the Kustomization fails
)

// strictGate is on by default since kustomize-controller 1.9, of Flux 2.9.
const (
	strictGate  = "StrictPostBuildSubstitutions"
	firstStrict = 9
)

// modeOf goes by the settings, and then by Flux's own manifests.
func modeOf(site *plan.Site, unit *plan.Unit) mode {
	version := unit.Flags.FluxVersion
	if version == "" {
		var container *manifest.Node
		version, container = site.ImageTag("kustomize-controller")
		arguments := strings.Join(container.Get("args").Strings(), " ")
		if strings.Contains(arguments, strictGate+"=true") {
			return strict
		}
		if strings.Contains(arguments, strictGate+"=false") {
			return lenient
		}
	}
	release, err := semver.NewVersion(version)
	switch {
	case err != nil:
		return modeUnknown
	case release.Major() > 0 && release.Minor() >= firstStrict:
		return strict
	}
	return lenient
}
