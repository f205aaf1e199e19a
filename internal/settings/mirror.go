package settings

import (
	"net/url"
	"strings"

	"landfall/internal/manifest"
)

// A Mirror is asked in place of a registry or a host of charts. Both
// fields are a host, with an optional port and the start of a path.
type Mirror struct {
	From string `json:"from"`
	To   string `json:"to"`

	At manifest.Position `json:"-"`
}

// Validate checks one entry.
func (m *Mirror) Validate() error {
	for _, address := range []string{m.From, m.To} {
		parsed, err := url.Parse("//" + address)
		if err != nil || parsed.Hostname() == "" || strings.ContainsAny(address, "@?#% ") || strings.Contains(address, "//") {
			// The address is not quoted, since it may hold a password.
			return manifest.Errorf(m.At, "a mirror needs from and to, each a host with an optional path").
				WithHint("leave out the scheme and any login, as in {from: docker.io, to: mirror.example/hub}")
		}
	}
	return nil
}

// Mirrors are all that a file names.
type Mirrors []Mirror

// Of returns the mirror's address for one of the form HOST/PATH. The longest From that fits wins.
func (ms Mirrors) Of(address string) (mirrored string, found bool) {
	longest := 0
	for _, m := range ms {
		from := canonical(m.From)
		rest, fits := strings.CutPrefix(canonical(address), from)
		if fits && (rest == "" || rest[0] == '/') && len(from) > longest {
			mirrored, longest = strings.TrimSuffix(m.To, "/")+rest, len(from)
		}
	}
	return mirrored, longest > 0
}

// OfURL is Of for a URL. It drops the login and the query, which were meant for another host.
func (ms Mirrors) OfURL(address string) (mirrored string, found bool) {
	if parsed, err := url.Parse(address); err == nil {
		mirrored, found = ms.Of(parsed.Host + parsed.EscapedPath())
		if found {
			return parsed.Scheme + "://" + mirrored, true
		}
	}
	return address, false
}

// canonical gives each host one spelling. Docker Hub has three.
func canonical(address string) string {
	host, path, _ := strings.Cut(address, "/")
	host = strings.ToLower(host)
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		host = "docker.io"
	}
	return strings.TrimSuffix(host+"/"+path, "/")
}
