package helm

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

// A repository serves charts over HTTP, and lists them in index.yaml.
type repository struct {
	*Engine
	login   repositoryLogin
	mirrors settings.Mirrors
}

type repositoryIndex map[string][]struct {
	Version string
	URLs    []string
}

func (r repository) download(ctx context.Context, chart Reference) ([]byte, error) {
	base, err := url.Parse(chart.Repository)
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid URL", remote.Redacted(chart.Repository))
	}
	base = base.JoinPath("index.yaml")
	client, err := r.login.client(base)
	if err != nil {
		return nil, err
	}
	index, err := r.indexes.Do(chart.Repository, func() (repositoryIndex, error) { return readIndex(ctx, client, base.String()) })
	if err != nil {
		return nil, err
	}
	entries := index[chart.Name]
	if len(entries) == 0 {
		hint := ""
		if nearest, ok := manifest.Closest(chart.Name, slices.Collect(maps.Keys(index))); ok {
			hint = "; did you mean " + nearest + "?"
		}
		return nil, fmt.Errorf("%s has no chart %s%s", remote.Redacted(chart.Repository), chart.Name, hint)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	chosen, err := chart.choose(versions)
	if err != nil {
		return nil, err
	}
	for _, listed := range entries[chosen].URLs {
		address, mirrored := r.mirrors.OfURL(listed)
		if strings.HasPrefix(address, "oci://") { // an index may point into a registry
			return registry{chart.Logins}.downloadNamed(ctx, address)
		}
		if resolved, err := base.Parse(address); err == nil {
			if !strings.Contains(address, "://") && resolved.RawQuery == "" {
				resolved.RawQuery = base.RawQuery
			}
			if mirrored && resolved.Host != base.Host {
				client = http.DefaultClient // pass_credentials_all trusts the index's hosts, and not those of the settings
			}
			return remote.Download(ctx, client, resolved.String())
		}
	}
	return nil, fmt.Errorf("the index gives no address for chart %s", chart)
}

func readIndex(ctx context.Context, client *http.Client, address string) (repositoryIndex, error) {
	text, err := remote.Download(ctx, client, address)
	if err != nil {
		return nil, err
	}
	var index struct{ Entries repositoryIndex }
	if err := yaml.Unmarshal(text, &index); index.Entries == nil {
		return nil, errors.Join(remote.Unavailable("%s is not the index of a chart repository", remote.Redacted(address)), err)
	}
	return index.Entries, nil // like Helm, do without entries that are malformed
}

// A repositoryLogin is an entry of Helm's repositories.yaml.
type repositoryLogin struct {
	Name, URL, Username, Password string

	CertFile     string `yaml:"certFile"`
	KeyFile      string `yaml:"keyFile"`
	CAFile       string `yaml:"caFile"`
	Insecure     bool   `yaml:"insecure_skip_tls_verify"`
	PassAnywhere bool   `yaml:"pass_credentials_all"`
}

// findLogin returns the entry with that URL or name, or an empty one.
func findLogin(file, repository string) (repositoryLogin, error) {
	var known struct{ Repositories []repositoryLogin }
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return repositoryLogin{}, remote.Unavailable("cannot read Helm's logins: %v", err)
	}
	if yaml.Unmarshal(text, &known) != nil { // its message could quote a password
		return repositoryLogin{}, remote.Unavailable("cannot read Helm's logins: %s is malformed", file)
	}
	for _, login := range known.Repositories {
		if strings.TrimSuffix(login.URL, "/") == repository || "@"+login.Name == repository || "alias:"+login.Name == repository {
			return login, nil
		}
	}
	return repositoryLogin{}, nil
}

func (l repositoryLogin) client(home *url.URL) (*http.Client, error) {
	if l.URL == "" {
		return http.DefaultClient, nil
	}
	config := &tls.Config{InsecureSkipVerify: l.Insecure} //nolint:gosec // the user chose so in `helm repo add`
	if l.CAFile != "" {
		authorities, err := os.ReadFile(l.CAFile)
		if err != nil {
			return nil, remote.Unavailable("repository %s: %v", l.Name, err)
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	if l.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, remote.Unavailable("repository %s: %v", l.Name, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	own := http.DefaultTransport.(*http.Transport).Clone()
	own.TLSClientConfig = config
	return &http.Client{Transport: loginTransport{login: l, home: home, own: own}}, nil
}

// A loginTransport sends a password only to the repository's own host, wherever its index or a redirect points.
type loginTransport struct {
	login repositoryLogin
	home  *url.URL
	own   http.RoundTripper
}

func (t loginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	atHome := request.URL.Scheme == t.home.Scheme && request.URL.Host == t.home.Host
	if t.login.Username != "" && (atHome || t.login.PassAnywhere) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(t.login.Username, t.login.Password)
	}
	return t.own.RoundTrip(request)
}
