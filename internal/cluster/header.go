package cluster

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// The first document of a snapshot. A change that an older release would
// misread needs a new version, and every older version stays readable.
const (
	headerKind    = "Snapshot"
	headerGroup   = "landfall"
	headerVersion = headerGroup + "/v2"
	// firstVersion has no served kinds, few kinds of object, and of a role only the rules that allow the use of a policy.
	firstVersion = headerGroup + "/v1"
)

// A header says what a snapshot is of, and how much of the cluster it covers.
type header struct{ manifest.Object }

func isHeader(object manifest.Object) bool { return object.Group() == headerGroup }

func (h header) isFirstFormat() bool { return h.APIVersion() == firstVersion }

func (h header) profile() (Profile, error) {
	if h.APIVersion() != headerVersion && !h.isFirstFormat() {
		return Profile{}, manifest.Errorf(h.Nearest("apiVersion"), "the snapshot has format %s, and this landfall reads only %s and %s", h.APIVersion(), firstVersion, headerVersion).
			WithHint("use a newer landfall, or take the snapshot again with this one")
	}
	if h.Kind() != headerKind {
		return Profile{}, h.damaged("kind")
	}
	platform := Platform(h.Get("platform").String())
	if !slices.Contains([]Platform{Kubernetes, GKE, Autopilot, OpenShift}, platform) {
		return Profile{}, h.damaged("platform")
	}
	minor, ok := minorVersion(h.Get("kubernetes").String())
	if !ok {
		return Profile{}, h.damaged("kubernetes")
	}
	if platform == OpenShift {
		minor = max(1, minor-openShiftOffset)
	}
	profile := newProfile(platform, minor)
	runtime, err := ParseRuntime(h.Get("runtime").String())
	if err != nil {
		return Profile{}, h.damaged("runtime")
	}
	if runtime != "" {
		profile.Runtime = runtime
	}
	if served := h.Get("served"); served != nil {
		if !served.Is(manifest.Map) || served.IsEmpty() {
			return Profile{}, h.damaged("served")
		}
		profile.discovered = h.served()
	}
	return profile, nil
}

func (h header) damaged(field string) error {
	return manifest.Errorf(h.Nearest(field), "the snapshot's %s is not valid: %q", field, h.Get(field).String()).
		WithHint("take it again with `landfall snapshot`")
}

// checkLength catches a file that was cut short, whose gaps would pass for absences.
func (h header) checkLength(following int) error {
	if want, ok := h.Get("objects").Int(); ok && int64(following) < want {
		return manifest.Errorf(h.Nearest("objects"), "the snapshot is cut short: it has %d of its %d objects", following, want).
			WithHint("take it again with `landfall snapshot`; if you removed objects on purpose, remove this line too")
	}
	return nil
}

// listedName is how the header names a kind: with its group, unless it is Kubernetes' own or the first format knew it.
func listedName(group, kind string) string {
	if IsBuiltInGroup(group) || kind == SCC || kind == "TektonConfig" {
		return kind
	}
	return kind + "." + group
}

// lists reports whether the snapshot has every object of a kind in a namespace.
// An item of "listed" is a kind, or KIND/NAMESPACE where only that could be read.
func (h header) lists(kind, namespace string) bool {
	return slices.ContainsFunc(h.Get("listed").Items(), func(item *manifest.Node) bool {
		listed, only, partly := strings.Cut(item.Text, "/")
		return listed == kind && (!partly || only == namespace)
	})
}
