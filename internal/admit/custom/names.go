package custom

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/version"

	"landfall/internal/admit"
	"landfall/internal/admit/custom/linked"
	"landfall/internal/admit/schemas"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A miss is why the server has no kind for an object.
type miss struct {
	// field is "apiVersion" or "kind", and meant its value, if that is all that must change.
	field, meant string
	fix          string
	because      []manifest.Note
	// doubt makes it a warning.
	doubt string
}

func (m *miss) respond(request *admit.Request) admit.Response {
	object := request.Object()
	found := finding.Finding{
		Rule: finding.NotServed, Severity: finding.Error, Key: m.field, At: object.Nearest(m.field), Fix: m.fix, Because: m.because,
		Message: fmt.Sprintf("the API server will refuse the object: it has no %s in %s", object.Kind(), object.APIVersion()),
		Symptom: fmt.Sprintf("no matches for kind %q in version %q", object.Kind(), object.APIVersion()),
	}
	switch {
	case m.doubt != "":
		return admit.Response{Findings: []finding.Finding{found.Doubted(manifest.Note{Text: m.doubt})}}
	case request.Sample != nil:
		return admit.Response{Findings: []finding.Finding{found.Doubted(*request.Sample)}}
	case m.meant != "":
		found.Edits = []finding.Edit{{Path: []string{m.field}, Action: finding.Set, Value: m.meant}}
	}
	return admit.Response{Refusal: found.Symptom, Findings: []finding.Finding{found}}
}

func servedBy(definition manifest.Object) (versions []string) {
	for _, entry := range definition.Get("spec", "versions").Items() {
		if isServed(entry) {
			versions = append(versions, entry.Get("name").String())
		}
	}
	return versions
}

// versionMiss is for a version that a kind's definition does not serve.
func versionMiss(kind schemas.Kind, entry cluster.Entry) *miss {
	versions := servedBy(entry.Object)
	m := &miss{field: "apiVersion", fix: "have the definition serve a version"}
	if len(versions) > 0 {
		m = otherVersion(kind, versions)
	}
	m.because = []manifest.Note{{At: entry.Nearest("spec", "versions"), Text: fmt.Sprintf("%s serves [%s]", entry.Ref(), strings.Join(versions, ", "))}}
	return m
}

var wellFormed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`) })

func otherVersion(kind schemas.Kind, versions []string) *miss {
	if near, ok := manifest.Closest(kind.Version, versions); ok && !wellFormed().MatchString(kind.Version) {
		m := &miss{field: "apiVersion", fix: fmt.Sprintf("did you mean %s/%s?", kind.Group, near)}
		if len(versions) == 1 || strings.EqualFold(near, kind.Version) {
			m.meant = kind.Group + "/" + near
		}
		return m
	}
	newest := slices.MaxFunc(versions, version.CompareKubeAwareVersionStrings)
	return &miss{field: "apiVersion", fix: fmt.Sprintf("use %s/%s, whose fields may differ", kind.Group, newest)}
}

// kindsInSight returns every kind that some source has.
func (s *server) kindsInSight(given schemas.Sources) [][]schemas.Kind {
	var defined []schemas.Kind
	for _, definition := range s.Definitions() {
		spec := definition.Get("spec")
		for _, served := range servedBy(definition) {
			defined = append(defined, schemas.Kind{Group: spec.Get("group").String(), Version: served, Name: spec.Get("names", "kind").String()})
		}
	}
	return append([][]schemas.Kind{defined, linked.Kinds()}, given.Kinds()...)
}

// slipIn returns the miss of a kind that no source has, if its version, name or group is a slip for one that some source has.
func (s *server) slipIn(kind schemas.Kind, given schemas.Sources) *miss {
	var versions, names, groups []string
	for _, list := range s.kindsInSight(given) {
		for _, known := range list {
			switch isNamed := known.Name == kind.Name || isLower(known.Name) && strings.EqualFold(known.Name, kind.Name); {
			case known.Group == kind.Group && isNamed:
				versions = append(versions, known.Version)
			case known.Group == kind.Group:
				names = append(names, known.Name)
			case isNamed:
				groups = append(groups, known.Group)
			}
		}
	}
	switch {
	case len(versions) > 0 && !wellFormed().MatchString(kind.Version) && !slices.ContainsFunc(versions, func(v string) bool { return !wellFormed().MatchString(v) }):
		return otherVersion(kind, slices.Compact(slices.Sorted(slices.Values(versions))))
	case len(versions) > 0:
		return nil // it may be newer than the sources
	case len(names) > 0:
		return slipOfKind(kind, names, given)
	}
	return slipOfGroup(kind, groups)
}

func isLower(name string) bool { return name == strings.ToLower(name) }

// slipOfKind is strict, since one group has kinds such as TCPRoute and UDPRoute, and the sources may lack one of them.
func slipOfKind(kind schemas.Kind, names []string, given schemas.Sources) *miss {
	written := kind.Name
	near, ok := manifest.Closest(written, names)
	if !ok {
		return nil
	}
	if isLower(near) {
		kind.Name = near
		found, _ := given.Find(kind) // without it the name stays in lower case
		near = cmp.Or(found.Spelling(near), near)
	}
	initials := func(name string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLower(r) {
				return -1
			}
			return r
		}, name)
	}
	m := &miss{field: "kind", fix: "did you mean " + near + "?"}
	switch slips := manifest.Slips(strings.ToLower(written), strings.ToLower(near)); {
	case isLower(near) && slips == 1 && len(near) > longName: // a file's name does not tell its case
		m.doubt = "the kind may be newer than the schemas"
	case isLower(near):
		return nil
	case slips == 0, slips == 1 && initials(written) == initials(near):
		m.meant = near
	case slips == 2 && initials(written) == initials(near) && len(near) > longName:
		m.doubt = "a definition that is not in sight may add it"
	default:
		return nil
	}
	return m
}

// longName is the length up to which names are alike by chance.
const longName = 6

func slipOfGroup(kind schemas.Kind, groups []string) *miss {
	i := slices.IndexFunc(groups, func(group string) bool {
		return strings.EqualFold(group, kind.Group) || !strings.Contains(kind.Group, ".") && strings.HasPrefix(group, kind.Group+".") ||
			manifest.Slips(kind.Group, group) == 1 && manifest.IsSlip(kind.Group, group)
	})
	if i < 0 {
		return nil
	}
	meant := groups[i] + "/" + kind.Version
	m := &miss{field: "apiVersion", meant: meant, fix: "did you mean " + meant + "?"}
	if strings.ReplaceAll(groups[i], "-", "") == kind.Group { // as cert-manager's own group once was
		m.doubt = "it may be an earlier name of the group"
	}
	return m
}
