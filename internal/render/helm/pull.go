package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
)

// A Reference names a chart in a repository or a registry.
type Reference struct {
	Repository string // an http, https or oci URL, or "@name" for one from `helm repo add`
	Name       string
	Version    string // exact, a range, or empty for the newest; in a registry also a tag or a digest
	Devel      bool   // the newest may be a pre-release
	Logins     Logins // in place of the engine's, if set
}

func (r Reference) String() string {
	return strings.TrimSuffix(remote.Redacted(r.Repository)+"/"+r.Name+"@"+r.Version, "@")
}

// Pull returns a chart from a repository. An exact version comes from the cache
// once it has been pulled; a range does only when the run is offline.
func (e *Engine) Pull(ctx context.Context, reference Reference) (*Chart, error) {
	reference.Repository = strings.TrimSuffix(reference.Repository, "/")
	reference.Logins = cmp.Or(reference.Logins, e.Logins)
	return e.pulled.Do(reference, func() (*Chart, error) {
		mirrors, err := e.Mirrors()
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(reference.Repository, "oci://") {
			reference.Version = strings.ReplaceAll(reference.Version, "_", "+") // a tag, as the version that it spells
			if mirrored, found := mirrors.OfURL(reference.Repository + "/" + reference.Name); found {
				last := strings.LastIndex(mirrored, "/")
				reference.Repository, reference.Name = mirrored[:last], mirrored[last+1:]
			}
			return e.pull(ctx, reference, registry{reference.Logins}.download)
		}
		login, err := findLogin(reference.Logins.Repositories, reference.Repository)
		if err != nil {
			return nil, err
		}
		reference.Repository = strings.TrimSuffix(cmp.Or(login.URL, reference.Repository), "/")
		if mirrored, found := mirrors.OfURL(reference.Repository); found {
			reference.Repository = mirrored
			login, err = findLogin(reference.Logins.Repositories, mirrored)
			if err != nil { // a mirror gets only its own
				return nil, err
			}
		}
		if !remote.IsURL(reference.Repository) {
			return nil, remote.Unavailable("cannot pull from %q: it is neither an http, https or oci URL, nor a name from `helm repo add`", remote.Redacted(reference.Repository))
		}
		return e.pull(ctx, reference, repository{Engine: e, login: login, mirrors: mirrors}.download)
	})
}

// pull asks the cache, and then download, for the package of the version that fits best.
func (e *Engine) pull(ctx context.Context, reference Reference, download func(context.Context, Reference) ([]byte, error)) (*Chart, error) {
	key := fmt.Sprintln(e.Remote.Tenant, reference.Repository, reference.Name, reference.Version, reference.Devel)
	if e.Remote.Offline || reference.isExact() {
		if data, ok := e.Remote.Cache.Get("charts", key); ok {
			return e.unpackPulled(reference, data)
		}
	}
	if e.Remote.Offline {
		return nil, remote.NotCached("chart " + reference.String())
	}
	data, err := download(ctx, reference)
	if err != nil {
		return nil, err
	}
	chart, err := e.unpackPulled(reference, data)
	if err == nil {
		e.Remote.Cache.Put("charts", key, data)
	}
	return chart, err
}

func (e *Engine) unpackPulled(reference Reference, data []byte) (*Chart, error) {
	pack := manifest.NewSource(reference.Name, data)
	pack.Origin = "chart " + reference.String()
	return (&assembler{remote: e.Remote}).unpack(pack, 0)
}

func (r Reference) isExact() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(r.Version, "v"))
	return err == nil || strings.HasPrefix(r.Version, "sha256:")
}

// choose returns the index of the version that is spelled as wanted, or else of the newest in the range.
func (r Reference) choose(versions []string) (int, error) {
	wanted := r.Version
	if wanted == "" && r.Devel {
		wanted = ">0.0.0-0"
	}
	constraint, badRange := semver.NewConstraint(cmp.Or(wanted, "*"))
	best := -1
	var newest *semver.Version
	for i, text := range versions {
		if text == r.Version {
			return i, nil
		}
		version, err := semver.NewVersion(text)
		if errors.Join(badRange, err) == nil && constraint.Check(version) && (newest == nil || version.GreaterThan(newest)) {
			best, newest = i, version
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("%s has no version %s of chart %s; it has %s", remote.Redacted(r.Repository), cmp.Or(wanted, "*"), r.Name, strings.Join(versions[:min(len(versions), 5)], ", "))
	}
	return best, nil
}
