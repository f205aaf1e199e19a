package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// Platform is a distribution of Kubernetes.
type Platform string

// The platforms. Each is also the name of its newest profile.
const (
	Kubernetes Platform = "kubernetes"
	GKE        Platform = "gke"
	Autopilot  Platform = "gke-autopilot"
	OpenShift  Platform = "openshift"
)

// Runtime is a container runtime. CRI-O's version is that of Kubernetes.
type Runtime string

// The runtimes.
const (
	Containerd1 Runtime = "containerd-1"
	Containerd2 Runtime = "containerd-2"
	CRIO        Runtime = "cri-o"
)

// Minor versions, of Kubernetes 1.N and OpenShift 4.N.
const (
	lastWithPSP      = 24
	firstContainerd2 = 33
	newestGKE        = 36
	newestKubernetes = 37
	oldestOpenShift  = 7
	newestOpenShift  = 22
	// comingOpenShift has the SCCs of the newest, and is also known as 5.0. It is never assumed.
	comingOpenShift = 23
	// OpenShift 4.N is built on Kubernetes 1.(N+13).
	openShiftOffset = 13
)

// OldestKubernetes is N of the oldest 1.N that has a profile.
const OldestKubernetes = oldestOpenShift + openShiftOffset

// Profile is a kind of cluster, as it is when newly installed.
type Profile struct {
	Name     string
	Platform Platform
	// Kubernetes is N of Kubernetes 1.N, and of CRI-O 1.N where that is the runtime.
	Kubernetes int
	// OpenShift is N of OpenShift 4.N, and 0 on other platforms.
	OpenShift int
	Runtime   Runtime
	// discovered is set if the profile is that of a snapshot which lists the served kinds.
	discovered *discovered
}

// PolicyKind returns SCC or PSP, or "" if the cluster has neither. A PSP is enforced once there is one.
func (p Profile) PolicyKind() string {
	switch {
	case p.Platform == OpenShift:
		return SCC
	case p.Kubernetes <= lastWithPSP && p.Platform != Autopilot:
		return PSP
	}
	return ""
}

// newProfile takes the minor version that the platform's users go by.
func newProfile(platform Platform, minor int) Profile {
	if platform == OpenShift {
		return Profile{fmt.Sprintf("openshift-4.%d", minor), platform, minor + openShiftOffset, minor, CRIO, nil}
	}
	profile := Profile{fmt.Sprintf("%s-1.%d", platform, minor), platform, minor, 0, Containerd1, nil}
	if minor >= firstContainerd2 {
		profile.Runtime = Containerd2
	}
	return profile
}

func profiles() []Profile {
	var all []Profile
	for _, releases := range []struct {
		platform       Platform
		oldest, newest int
	}{
		{Kubernetes, lastWithPSP, newestKubernetes},
		{GKE, lastWithPSP, newestGKE},
		{Autopilot, lastWithPSP, newestGKE},
		{OpenShift, oldestOpenShift, newestOpenShift},
	} {
		newest := newProfile(releases.platform, releases.newest)
		newest.Name = string(releases.platform)
		all = append(all, newest)
		for minor := releases.newest; minor >= releases.oldest; minor-- {
			all = append(all, newProfile(releases.platform, minor))
		}
	}
	coming := newProfile(OpenShift, comingOpenShift)
	five := coming
	five.Name = "openshift-5.0"
	return append(all, coming, five)
}

// DefaultProfile is what is assumed where nothing points at another.
func DefaultProfile() Profile { return newProfile(Kubernetes, newestKubernetes) }

// ProfileNames lists the name of every profile.
func ProfileNames() []string {
	var names []string
	for _, profile := range profiles() {
		names = append(names, profile.Name)
	}
	return names
}

// profileNamed returns the profile with that name.
func profileNamed(name string) (Profile, bool) {
	all := profiles()
	if i := slices.IndexFunc(all, func(p Profile) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Profile{}, false
}

// nearestRelease returns the profile for a platform's version that has none of
// its own, such as 1.34.3 or 1.20. Spelling would offer any release with like digits.
func nearestRelease(name string) (Profile, bool) {
	minor, ok := minorVersion(name)
	releases := slices.DeleteFunc(profiles(), func(p Profile) bool {
		major, _, versioned := strings.Cut(p.Name, ".")
		return !versioned || !strings.HasPrefix(name, major+".")
	})
	if !ok || len(releases) == 0 {
		return Profile{}, false
	}
	distance := func(p Profile) int {
		own, _ := minorVersion(p.Name)
		return max(own-minor, minor-own)
	}
	return slices.MinFunc(releases, func(a, b Profile) int { return distance(a) - distance(b) }), true
}

// RuntimeNames lists the name of every runtime.
func RuntimeNames() []string { return []string{string(Containerd1), string(Containerd2), string(CRIO)} }

// ParseRuntime returns the runtime with that name, or the empty one for "".
func ParseRuntime(name string) (Runtime, error) {
	if name == "" || slices.Contains(RuntimeNames(), name) {
		return Runtime(name), nil
	}
	return "", manifest.Errorf(manifest.Position{}, "unknown runtime %q", name).
		WithHint("the runtimes are %s", strings.Join(RuntimeNames(), ", ")).Suggest(name, RuntimeNames())
}

// minorVersion returns 34 for "1.34", "v1.34.3" and "1.34+".
func minorVersion(version string) (int, bool) {
	_, rest, _ := strings.Cut(version, ".")
	minor, err := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	return minor, err == nil
}
