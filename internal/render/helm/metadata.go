package helm

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"landfall/internal/manifest"
)

// metadata is Chart.yaml. Templates see its fields under these names and, in Helm 3, print them in this order.
type metadata struct {
	Name         string            `json:"name,omitempty"`
	Home         string            `json:"home,omitempty"`
	Sources      []string          `json:"sources,omitempty"`
	Version      string            `json:"version,omitempty"`
	Description  string            `json:"description,omitempty"`
	Keywords     []string          `json:"keywords,omitempty"`
	Maintainers  []maintainer      `json:"maintainers,omitempty"`
	Icon         string            `json:"icon,omitempty"`
	APIVersion   string            `json:"apiVersion,omitempty"`
	Condition    string            `json:"condition,omitempty"`
	Tags         string            `json:"tags,omitempty"`
	AppVersion   string            `json:"appVersion,omitempty"`
	Deprecated   bool              `json:"deprecated,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	KubeVersion  string            `json:"kubeVersion,omitempty"`
	Dependencies []dependency      `json:"dependencies,omitempty"`
	Type         string            `json:"type,omitempty"`
}

type maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

// sanitize makes one printable line of each text that Helm does this to.
func (m *metadata) sanitize() {
	texts := []*string{&m.Name, &m.Description, &m.Home, &m.Icon, &m.AppVersion, &m.KubeVersion}
	for i := range m.Dependencies {
		texts = append(texts, &m.Dependencies[i].Version, &m.Dependencies[i].Repository, &m.Dependencies[i].Condition)
	}
	for i := range m.Maintainers {
		texts = append(texts, &m.Maintainers[i].Name, &m.Maintainers[i].Email, &m.Maintainers[i].URL)
	}
	for _, list := range [][]string{m.Sources, m.Keywords} {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	for _, text := range texts {
		*text = strings.Map(func(c rune) rune {
			if unicode.IsSpace(c) {
				return ' '
			} else if !unicode.IsPrint(c) {
				return -1
			}
			return c
		}, *text)
	}
}

type dependency struct {
	Name         string   `json:"name"`
	Version      string   `json:"version,omitempty"`
	Repository   string   `json:"repository"`
	Condition    string   `json:"condition,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Enabled      bool     `json:"enabled,omitempty"`
	ImportValues []any    `json:"import-values,omitempty"`
	Alias        string   `json:"alias,omitempty"`
}

// key is the name that the dependency has in the parent's values.
func (d dependency) key() string { return cmp.Or(d.Alias, d.Name) }

func (c *Chart) readMetadata(files sources) error {
	var lock struct{ Dependencies []dependency }
	for _, part := range []struct {
		name string
		into any
	}{{"Chart.yaml", &c.metadata}, {"requirements.yaml", &c.metadata}, {"Chart.lock", &lock}, {"requirements.lock", &lock}} {
		file := files[part.name]
		if file == nil {
			continue
		}
		if err := yaml.Unmarshal(file.Text, part.into); err != nil {
			if _, syntax := manifest.Parse(file); syntax != nil {
				return syntax
			}
			return manifest.Errorf(file.At(0, 0), "%w", err)
		}
	}
	c.locked = lock.Dependencies
	c.metadata.APIVersion = cmp.Or(c.metadata.APIVersion, "v1")
	c.metadata.sanitize()
	return c.validateMetadata()
}

func (c *Chart) validateMetadata() error {
	if name := c.metadata.Name; name == ".." || name == "." || name != path.Base(name) {
		return manifest.Errorf(c.at, "%q is not a chart's name", name).WithHint("set name to a word without slashes")
	}
	if _, err := semver.NewVersion(c.metadata.Version); err != nil {
		return manifest.Errorf(c.at, "%q is not a chart's version", c.metadata.Version).WithHint("set version to one such as 1.0.0")
	}
	if kind := c.metadata.Type; kind != "" && kind != "application" && kind != "library" {
		return manifest.Errorf(c.at, "%q is not a type of chart", kind).WithHint("set type to application or library")
	}
	seen := map[string]bool{}
	for _, wanted := range c.metadata.Dependencies {
		if seen[wanted.key()] {
			return manifest.Errorf(c.at, "two dependencies are called %q", wanted.key()).WithHint("give one of them an alias")
		}
		if strings.Trim(strings.ToLower(wanted.Alias), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			return manifest.Errorf(c.at, "%q is not an alias", wanted.Alias).WithHint("use only letters, digits, hyphens and underscores")
		}
		seen[wanted.key()] = true
	}
	return nil
}

// satisfies reports whether a version lies in a range. Neither may be malformed.
func satisfies(version, versions string) bool {
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return false
	}
	constraint, err := semver.NewConstraint(versions)
	return err == nil && constraint.Check(parsed)
}
