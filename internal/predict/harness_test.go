package predict_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/check"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/predict/programs"
	"landfall/internal/settings"
)

// files maps "PATH [UID:GID [MODE]]" to a file's text. A path that ends in a
// slash is a folder, and a text that starts with "-> " makes a link.
type files map[string]string

const binary = imagetest.ELF

func baseFiles() files {
	base := files{
		"/etc/passwd":          "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n",
		"/etc/group":           "root:x:0:\napp:x:1000:\n",
		"/tmp/ 0:0 1777":       "",
		"/root/ 0:0 700":       "",
		"/home/app/ 1000:1000": "",
		"/data/ 1000:1000":     "",
		"/run/":                "",
	}
	utilities := `sh bash cat chmod chown cp date env find gosu grep id install ln ls mkdir mktemp mv ping rm sed setpriv sleep sort stat su sudo
		tar tee tini touch whoami xargs awk cut dirname envsubst getent sysctl iptables initdb httpd unknown
		rsync openssl setcap useradd usermod groupadd groupmod`
	for _, name := range append(strings.Fields(utilities), programs.Names()...) {
		base["/usr/bin/"+name+" 0:0 755"] = binary
	}
	base["/bin"] = "-> usr/bin"
	return base
}

// writeImage writes a layout with the image localhost/test:1: the base files, then more.
func writeImage(t testing.TB, more files) string {
	t.Helper()
	return imagetest.Layout(t, map[string]v1.Image{"localhost/test:1": newImage(t, more)})
}

func newImage(t testing.TB, more files) v1.Image {
	return imagetest.New(t, image.Config{Env: []string{"PATH=/usr/bin:/usr/sbin"}}, baseFiles().layer(), more.layer())
}

func (f files) layer() []imagetest.File {
	var layer []imagetest.File
	for _, key := range slices.Sorted(maps.Keys(f)) {
		file := imagetest.File{Text: f[key]}
		_, _ = fmt.Sscanf(key, "/%s %d:%d %o", &file.Name, &file.UID, &file.GID, &file.Mode) // the owner and mode are optional
		if target, link := strings.CutPrefix(file.Text, "-> "); link {
			file.Link, file.Text = target, ""
		}
		layer = append(layer, file)
	}
	return layer
}

func checker(images string) *check.Checker {
	flags := settings.Flags{Cluster: []string{"kubernetes-1.34"}, Runtime: "containerd-1", Images: []string{images}, Offline: true}
	return check.New(check.Options{Plan: plan.Options{Flags: flags}})
}

func run(t testing.TB, c *check.Checker, manifests string) *check.Result {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("/app.yaml", []byte(manifests)))
	if err != nil {
		t.Fatal(err)
	}
	result, err := c.Objects(t.Context(), objects)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary has a line for each finding, with the paths, ports and capabilities of its denials.
func summary(result *check.Result) string {
	var lines []string
	for _, f := range result.Findings {
		words := []string{string(f.Severity), string(f.Rule)}
		for _, d := range f.Denials {
			for _, word := range append([]string{d.Path, fmt.Sprint(d.Port)}, d.Capabilities...) {
				if word != "" && word != "0" && !slices.Contains(words, word) {
					words = append(words, word)
				}
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, u := range result.Unchecked {
		if u.Needs == nil {
			lines = append(lines, "unchecked: "+u.Reason)
		}
	}
	return strings.Join(lines, "\n")
}
