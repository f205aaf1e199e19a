package image

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// RunsOn reports whether a node of some architecture can run the image.
func (i *Image) RunsOn(architecture string) bool {
	return i.Architecture == "" || runsOn(i.Architecture, architecture)
}

// runsOn follows containerd, which falls back to an architecture's 32-bit forerunner.
func runsOn(built, node string) bool {
	return built == node || built == "386" && node == "amd64" || built == "arm" && node == "arm64"
}

// choose prefers a manifest for the very platform to one for another variant
// of it, that to one for its forerunner, and that to one that names none.
func choose(manifests []v1.Descriptor, platform v1.Platform) (v1.Descriptor, error) {
	for _, fits := range []func(*v1.Platform) bool{
		func(p *v1.Platform) bool { return p != nil && usual(*p).Satisfies(usual(platform)) },
		func(p *v1.Platform) bool { return p != nil && p.Satisfies(platform) },
		func(p *v1.Platform) bool {
			return p != nil && p.OS == platform.OS && p.Architecture != platform.Architecture && runsOn(usualArchitecture(p.Architecture), platform.Architecture)
		},
		func(p *v1.Platform) bool { return p == nil },
	} {
		if at := slices.IndexFunc(manifests, func(m v1.Descriptor) bool { return fits(m.Platform) }); at >= 0 {
			return manifests[at], nil
		}
	}
	var offered []string
	for _, manifest := range manifests {
		if manifest.Platform.OS != "unknown" { // attestations
			offered = append(offered, manifest.Platform.String())
		}
	}
	return v1.Descriptor{}, fmt.Errorf("%w %s: it is built for %v", ErrNoPlatform, platform, offered)
}

// usual spells a platform's architecture as Go does, with the variant that it has when it names none.
func usual(platform v1.Platform) v1.Platform {
	platform.Architecture = usualArchitecture(platform.Architecture)
	platform.Variant = cmp.Or(platform.Variant, map[string]string{"arm64": "v8", "arm": "v7", "amd64": "v1"}[platform.Architecture])
	return platform
}

// usualArchitecture knows the spellings of containerd/platforms.
func usualArchitecture(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(map[string]string{"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386", "armhf": "arm", "armel": "arm"}[name], name)
}
