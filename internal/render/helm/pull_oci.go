package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	ociremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"landfall/internal/render/remote"
)

// A registry serves charts as OCI artifacts. A tag cannot hold "+", so Helm writes "_".
type registry struct{ logins Logins }

func (r registry) download(ctx context.Context, chart Reference) ([]byte, error) {
	address, version := chart.Repository+"/"+chart.Name, chart.Version
	if strings.HasPrefix(version, "sha256:") {
		return r.downloadNamed(ctx, address+"@"+version)
	}
	if !chart.isExact() {
		tags, err := r.tags(ctx, address)
		if err != nil {
			return nil, err
		}
		chosen, err := chart.choose(tags)
		if err != nil {
			return nil, err
		}
		version = tags[chosen]
	}
	return r.downloadNamed(ctx, address+":"+version)
}

func (r registry) tags(ctx context.Context, address string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, remote.DownloadTimeout)
	defer cancel()
	place, err := name.NewRepository(strings.TrimPrefix(address, "oci://"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid address in a registry", remote.Redacted(address))
	}
	tags, err := ociremote.List(place, r.options(ctx)...)
	if err != nil {
		return nil, registryError(address, err)
	}
	for i, tag := range tags {
		tags[i] = strings.ReplaceAll(tag, "_", "+")
	}
	return tags, nil
}

// downloadNamed fetches the chart at an address that ends in a version or a digest.
func (r registry) downloadNamed(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, remote.DownloadTimeout)
	defer cancel()
	reference, err := name.ParseReference(strings.ReplaceAll(strings.TrimPrefix(address, "oci://"), "+", "_"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid address in a registry", remote.Redacted(address))
	}
	artifact, err := ociremote.Image(reference, r.options(ctx)...)
	if err != nil {
		return nil, registryError(address, err)
	}
	layers, err := artifact.Layers()
	if err != nil {
		return nil, registryError(address, err)
	}
	chartTypes := []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	for _, layer := range layers {
		if mediaType, _ := layer.MediaType(); !slices.Contains(chartTypes, string(mediaType)) {
			continue
		}
		return remote.ReadReply(ctx, address, func() (io.ReadCloser, error) {
			content, err := layer.Compressed() // checks the digest at its end
			if err != nil {
				return nil, registryError(address, err)
			}
			return content, nil
		})
	}
	return nil, fmt.Errorf("%s is not a chart", address)
}

func registryError(address string, err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusNotFound:
			return fmt.Errorf("the registry has no %s", address)
		case http.StatusUnauthorized, http.StatusForbidden:
			return remote.Unavailable("cannot pull %s: access is denied; check the name, or run `helm registry login`", address)
		}
	}
	return remote.Unavailable("cannot pull %s: %v", address, err)
}

func (r registry) options(ctx context.Context) []ociremote.Option {
	keychain := authn.NewMultiKeychain(registryLogins(r.logins.Registries), authn.DefaultKeychain)
	return []ociremote.Option{ociremote.WithContext(ctx), ociremote.WithAuthFromKeychain(keychain)}
}

// registryLogins is the path of Helm's file of logins, which has Docker's format.
type registryLogins string

func (path registryLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return authn.Anonymous, nil //nolint:nilerr // most users have no such file
	}
	defer file.Close()
	config, err := dockerconfig.LoadFromReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	host := target.RegistryStr()
	if host == name.DefaultRegistry || host == "registry-1.docker.io" {
		host = authn.DefaultAuthKey
	}
	login, err := config.GetAuthConfig(host)
	found := authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken}
	if err != nil || found == (authn.AuthConfig{}) {
		return authn.Anonymous, err
	}
	return authn.FromConfig(found), nil
}
