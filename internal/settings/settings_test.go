package settings

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/source"
)

func sample(t *testing.T) *File {
	t.Helper()
	file, err := Find("testdata/v1/overlays/prod")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// repository returns a git repository that holds a settings file.
func repository(t *testing.T, text string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "repo")
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, ".git"), 0o700), os.WriteFile(filepath.Join(dir, Name), []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFlagsGoByPath(t *testing.T) {
	file := sample(t)
	want := Flags{
		Cluster: []string{"openshift-4.20", filepath.Join(file.Dir, "clusters", "prod.yaml")}, Runtime: "cri-o", Platform: "linux/arm64",
		Namespace: "mine", As: "alice", AsGroups: []string{"developers"}, Set: []string{"replicas=1"}, Offline: true, AllowUnchecked: true,
	}
	got := Flags{Namespace: "mine"}.Over(file.For(filepath.Join(file.Dir, "overlays", "edge", "west")))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := file.For(filepath.Join(file.Dir, "base")).Cluster; !cmp.Equal(got, []string{"kubernetes-1.34"}) {
		t.Errorf("the base has cluster %v", got)
	}
	if !file.Ignores(filepath.Join(file.Dir, "templates", "new")) || file.Ignores(filepath.Join(file.Dir, "base", "templates")) {
		t.Error("ignore must start at the file's folder")
	}
}

func TestAPatternStartsAtTheFilesFolder(t *testing.T) {
	for _, pattern := range []string{"hack", "./hack", "/hack", "hack/", "hack/**", "{hack,test}/*"} {
		file := &File{Dir: t.TempDir(), Ignore: []string{pattern}}
		if !file.Ignores(filepath.Join(file.Dir, "hack", "new")) || file.Ignores(filepath.Join(file.Dir, "apps", "hack", "new")) {
			t.Errorf("%s must match only the folder at the top", pattern)
		}
	}
}

func TestAccepts(t *testing.T) {
	file := sample(t)
	prod := filepath.Join(file.Dir, "overlays", "prod")
	accepted := finding.Finding{Rule: finding.PortDenied, Object: "Deployment/shop/legacy-web", Container: "web"}
	if entry := file.Accepts(accepted, prod); entry == nil || entry.At.Line != 19 {
		t.Errorf("accepted by %+v, want the entry of line 19", entry)
	}
	if file.Accepts(accepted, filepath.Join(file.Dir, "overlays", "production")) != nil {
		t.Error("accepted in another root")
	}
	for _, other := range []finding.Finding{
		{Rule: finding.WriteDenied, Object: accepted.Object, Container: "web"},
		{Rule: finding.PortDenied, Object: "Deployment/shop/web", Container: "web"},
		{Rule: finding.PortDenied, Object: accepted.Object, Container: "proxy"},
	} {
		if file.Accepts(other, prod) != nil {
			t.Errorf("accepted %+v", other)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"clustre: gke":                        `1: unknown setting "clustre"; did you mean cluster?`,
		"paths:\n- match: a\n  namespaces: b": `3: unknown setting "namespaces"; did you mean namespace?`,
		"as-group: [a]":                       `1: unknown setting "as-group"; did you mean asGroups?`,
		"version: 2\nfuture: true":            "1: this release reads settings of version 1, not 2; upgrade landfall",
		"secrets: decrypt":                    `1: a repository may not set "secrets"; give --secrets`,
		"enableAlphaPlugins: true":            `1: a repository may not set "enableAlphaPlugins"`,
		"cluster:\n- gke\n- live":             "3: a repository may not choose the live cluster",
		"paths: [{match: a, cluster: live}]":  "1: a repository may not choose the live cluster",
		"cluster: ../other.yaml":              "1: ../other.yaml is outside the repository",
		"images: [/var/images]":               "1: /var/images is outside the repository",
		"values: [gone.yaml]":                 "1: gone.yaml does not exist",
		"cluster: [gke, ~]":                   "1: an entry of cluster is empty",
		"offline: sometimes":                  "1: the value must be",
		"runtime: a\nruntime: b":              `setting "runtime" is given twice`,
		"- a":                                 "1: expected a map",
		"paths: [{cluster: gke}]":             "1: an entry of paths needs a pattern",
		"paths: [~]":                          "1: an entry of paths needs a pattern",
		"ignore: ['a[']":                      `1: "a[" is not a usable pattern`,
		"ignore: '" + strings.Repeat("{,,,,,,,,,}", 8) + "x'": "1: the braces of this pattern stand for more than 4096",
		"accept:\n- rule: refused":                            "2: an accepted finding needs a reason",
		"accept:\n- {rule: refuse, reason: x}":                "did you mean refused?",
		"runtime: a\n---\nruntime: b":                         "3: a second document",
	} {
		_, err := Find(repository(t, text))
		fault, ok := errors.AsType[*manifest.Error](err)
		if !ok {
			t.Errorf("%q gave %v", text, err)
			continue
		}
		if got := fault.At.Source.At(fault.At.Line, 0).String() + ": " + fault.Message + "; " + fault.Hint; !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestLinksMayNotLeaveTheRepository(t *testing.T) {
	dir := repository(t, "cluster: link/outside.yaml")
	outside := filepath.Join(filepath.Dir(dir), "outside.yaml")
	if err := errors.Join(os.WriteFile(outside, []byte("namespace: private"), 0o600), os.Symlink("..", filepath.Join(dir, "link")),
		os.Mkdir(filepath.Join(dir, "app"), 0o700), os.Symlink(outside, filepath.Join(dir, "app", Name))); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "outside the repository", filepath.Join(dir, "app"): "a link that leaves the repository"} {
		if _, err := Find(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
}

func TestTheSearchEndsAtTheRepository(t *testing.T) {
	nested := filepath.Join(repository(t, "namespace: outer"), "nested")
	if err := os.MkdirAll(filepath.Join(nested, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	if file, err := Find(nested); file != nil || err != nil {
		t.Errorf("found %+v, %v", file, err)
	}
}

func TestTheFileMayEndInYml(t *testing.T) {
	dir := repository(t, "namespace: long")
	if err := os.WriteFile(filepath.Join(dir, otherName), []byte("namespace: short"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(dir); err == nil {
		t.Error("of two files, one was passed over")
	}
	if err := os.Remove(filepath.Join(dir, Name)); err != nil {
		t.Fatal(err)
	}
	if file, err := Find(dir); err != nil || file.Namespace != "short" {
		t.Errorf("found %+v, %v", file, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"\ufeffcluster: [gke]\r\noffline: true\r\n", "---\n# note\ncluster: gke\noffline: yes\n---\n", `{"cluster": ["gke"], "offline": true}`,
	} {
		file, err := Find(repository(t, text))
		if err != nil || !cmp.Equal(file.Flags, Flags{Cluster: []string{"gke"}, Offline: true}) {
			t.Errorf("%q gave %+v, %v", text, file, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	text, err := os.ReadFile("testdata/v1/" + Name)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(text))
	f.Add("paths: {match: '**', images: .}\naccept: ~")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		file := &File{Dir: dir, repository: dir, files: source.Disk(nil)}
		if file.parse(manifest.NewSource(Name, []byte(text))) != nil {
			return
		}
		file.Ignores(filepath.Join(dir, "a"))
		flags := file.For(filepath.Join(dir, "a"))
		for _, path := range append(flags.Images, flags.Values...) {
			if !strings.HasPrefix(path, dir) {
				t.Errorf("%s is outside %s", path, dir)
			}
		}
	})
}
