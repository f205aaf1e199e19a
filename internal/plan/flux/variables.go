package flux

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/secret"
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
			v.sealed[name] = plan.IsSealed(value.Text) || placeholder.HasUnknown(value.Text)
		}
	}
	for _, field := range settings.Get("substitute").Fields() {
		v.values[field.Key], v.sealed[field.Key], v.secret[field.Key] = field, false, false
	}
	return v
}

func (v variables) names() []string { return slices.Sorted(maps.Keys(v.values)) }

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[_[:alpha:]][_[:alnum:]]*$`) })

// checkVariables reports those that stop a Kustomization whether or not an object uses them.
func checkVariables(d plan.Declaration) {
	v := variablesOf(d.Site, d.Object)
	for _, name := range v.names() {
		found := finding.Finding{Rule: finding.VariableUnset, Key: name, At: v.values[name].At}
		switch value := v.values[name]; {
		case !validName().MatchString(name) && !placeholder.In(name):
			found.Message, found.Label = fmt.Sprintf("Flux will not deploy %s: %s is no name for a variable", d.Object.Name(), name), "every key of a source is a variable"
			found.Symptom, found.Fix = fmt.Sprintf("'%s' var name is invalid", name), "use only letters, digits and _, or move the key elsewhere"
		case !value.Is(manifest.String) && !value.Is(manifest.Timestamp) && !value.IsNull():
			found.Message, found.Label = fmt.Sprintf("the API server will refuse %s: the variable %s is not a string", d.Object.Name(), name), "a variable is always text"
			found.Rule, found.Symptom, found.Fix = finding.Refused, "spec.postBuild.substitute."+name+" in body must be of type string", "put it in quotes"
		default:
			continue
		}
		d.Report(found)
		return
	}
}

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

// minorRelease also reads a range that stays within one, such as 2.7.x.
var minorRelease = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[v~]?(\d+)\.(\d+)(\.|$)`) })

// modeOf goes by the controller's feature gate, and then by the version in the settings or in Flux's own manifests.
func modeOf(site *plan.Site, unit *plan.Unit) mode {
	tag, container := site.ImageTag("kustomize-controller")
	version, options := unit.Flags.FluxVersion, container.Get("args")
	if all := instances(site); len(all) == 1 {
		version, options = cmp.Or(version, all[0].Get("spec", "distribution", "version").String()), all[0].Get("spec", "kustomize")
	}
	has := func(gate string) bool {
		return options.Find(func(node *manifest.Node) bool { return strings.Contains(node.Text, gate) }) != nil
	}
	ownMajor := 2 // that of the releases whose minor number decides
	if version == "" {
		version, ownMajor = tag, 1
	}
	switch numbers := minorRelease().FindStringSubmatch(version); {
	case has(strictGate + "=true"):
		return strict
	case has(strictGate + "=false"):
		return lenient
	case numbers == nil:
		return modeUnknown
	default:
		major, _ := strconv.Atoi(numbers[1])
		minor, _ := strconv.Atoi(numbers[2])
		if major > ownMajor || major == ownMajor && minor >= firstStrict {
			return strict
		}
		return lenient
	}
}
