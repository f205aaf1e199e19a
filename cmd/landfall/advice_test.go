package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v3"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/node/kernel"
	"landfall/internal/testenv"
)

type fields = map[string]any

// An advised is a pod of one container, as testdata/advice.yaml describes it.
type advised struct {
	Script, Image            string
	Flags                    []string
	Security, Container, Pod fields
	Objects                  []fields
}

// An adviceCase is a pod, the advice that check gives it, and a change for each way to follow that.
type adviceCase struct {
	Advice  string
	Pod     advised `yaml:",inline"`
	Applied []advised
	// Unrun says why the result cannot be run here.
	Unrun string
}

func adviceCases(t *testing.T) (cases []adviceCase) {
	text, err := os.ReadFile("testdata/advice.yaml")
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := errors.Join(err, decoder.Decode(&cases)); err != nil {
		t.Fatal(err)
	}
	return cases
}

// over returns base with the fields of change in their place. A null removes one.
func over(base, change fields) fields {
	merged := fields{}
	maps.Copy(merged, base)
	maps.Copy(merged, change)
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

func (a advised) with(change advised) advised {
	a.Script, a.Image = cmp.Or(change.Script, a.Script), cmp.Or(change.Image, a.Image)
	a.Security, a.Container, a.Pod = over(a.Security, change.Security), over(a.Container, change.Container), over(a.Pod, change.Pod)
	a.Flags = slices.Concat(a.Flags, change.Flags)
	if change.Objects != nil {
		a.Objects = change.Objects
	}
	return a
}

type adviceReport struct {
	Findings []struct{ Severity, Fix, Message string }
	Trials   []struct{ Verdict, Detail string }
}

func (a advised) run(t *testing.T, command, images string) (report adviceReport) {
	t.Helper()
	container := fields{"name": "c", "image": "localhost/x:" + cmp.Or(a.Image, "plain"), "securityContext": over(nil, a.Security)}
	if a.Script != "" {
		container["command"] = []string{"sh", "-ec", a.Script}
	}
	spec := over(fields{"restartPolicy": "Never", "containers": []any{over(container, a.Container)}}, a.Pod)
	items := append(slices.Clip(a.Objects), fields{"apiVersion": "v1", "kind": "Pod", "metadata": fields{"name": "p", "namespace": "demo"}, "spec": spec})
	text, err := json.Marshal(fields{"apiVersion": "v1", "kind": "List", "items": items})
	if err != nil {
		t.Fatal(err)
	}
	flags := a.Flags
	if !slices.Contains(flags, "--cluster") {
		flags = slices.Concat([]string{"--cluster", "gke-1.34", "--runtime", "containerd-1"}, flags)
	}
	program := exec.CommandContext(t.Context(), testenv.Tool(t, "landfall"), slices.Concat([]string{command, "--offline", "--images", images, "-n", "demo", "--format", "json"}, flags, []string{"-"})...)
	var stderr bytes.Buffer
	program.Stdin, program.Stderr, program.Env = bytes.NewReader(text), &stderr, append(os.Environ(), "LANDFALL_CACHE="+filepath.Dir(images)+"/cache")
	output, _ := program.Output()
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return report
}

// adviceImages writes the images of the cases around a program that is BusyBox, or stands for it.
// In "mended", all the advice that is for an image has been followed.
func adviceImages(t *testing.T, busybox string) string {
	base := []imagetest.File{
		{Name: "bin/busybox", Text: busybox, Mode: 0o755},
		{Name: "etc/passwd", Text: "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"},
		{Name: "etc/group", Text: "root:x:0:\napp:x:1000:\n"},
		{Name: "etc/app.conf"}, {Name: "opt/app/shipped"}, {Name: "var/cache/app/"}, {Name: "var/lib/apt/lists/"}, {Name: "home/app/"}, {Name: "tmp/", Mode: 0o1777},
		{Name: "root/", Mode: 0o700}, {Name: "group/", Mode: 0o750, GID: 50}, {Name: "srv/owned", UID: 1000, Mode: 0o600},
		{Name: "srv/cap/true", Text: busybox, Mode: 0o755, Caps: image.FileCaps{Permitted: uint64(kernel.NetBindService), Effective: true}},
		{Name: "srv/bare", Text: "true\n", Mode: 0o755}, {Name: "srv/windows", Text: "#!/bin/sh\r\ntrue\r\n", Mode: 0o755},
		{Name: "srv/plain", Text: "#!/bin/sh\n"},
		{Name: "bin/sudo", Text: imagetest.ELF, Mode: 0o4755},
	}
	for name := range strings.FieldsSeq("sh true cat chmod chown chroot cp httpd mkdir stat su tar touch whoami addgroup") {
		base = append(base, imagetest.File{Name: "bin/" + name, Link: "busybox"})
	}
	for name := range strings.FieldsSeq("apt-get git go initdb mvn npm redis-server rsync") {
		base = append(base, imagetest.File{Name: "bin/" + name, Text: imagetest.ELF, Mode: 0o755})
	}
	mended := []imagetest.File{
		{Name: "etc/passwd", Text: "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\nghost:x:7:7::/:/bin/sh\n"},
		{Name: "etc/app.conf", UID: 1000}, {Name: "var/cache/app/", GID: 1000, Mode: 0o775}, {Name: "srv/owned", UID: 1000, Mode: 0o660},
		{Name: "srv/cap/true", Text: busybox, Mode: 0o755}, {Name: "bin/false", Text: "#!/bin/sh\n", Mode: 0o755},
	}
	for _, name := range []string{"bare", "windows", "plain"} {
		mended = append(mended, imagetest.File{Name: "srv/" + name, Text: "#!/bin/sh\ntrue\n", Mode: 0o755})
	}
	images := map[string]v1.Image{"commandless": imagetest.New(t, image.Config{}, base), "mended": imagetest.New(t, image.Config{Cmd: []string{"true"}}, base, mended)}
	for tag, user := range map[string]string{"plain": "", "named": "app", "numeric": "1000", "ghost": "ghost"} {
		images[tag] = imagetest.New(t, image.Config{User: user, Cmd: []string{"true"}}, base)
	}
	images["ghost-mended"] = imagetest.New(t, image.Config{User: "ghost", Cmd: []string{"true"}}, base, mended)
	return imagetest.Layout(t, images)
}

func TestAdviceClearsItsFinding(t *testing.T) {
	images := adviceImages(t, imagetest.ELF)
	for _, c := range adviceCases(t) {
		t.Run(c.Advice, func(t *testing.T) {
			t.Parallel()
			if found := c.Pod.run(t, "check", images).Findings; len(found) == 0 || found[0].Fix != c.Advice || len(c.Applied) == 0 {
				t.Errorf("got %+v", found)
			}
			for _, change := range c.Applied {
				if found := c.Pod.with(change).run(t, "check", images).Findings; len(found) > 0 {
					t.Errorf("after %+v: %+v", change, found)
				}
			}
		})
	}
}

func TestAdviceWorksWhenRun(t *testing.T) {
	testenv.Root(t)
	testenv.Tool(t, "runc")
	busybox, err := os.ReadFile(testenv.Tool(t, "busybox"))
	if err != nil {
		t.Fatal(err)
	}
	images := adviceImages(t, string(busybox))
	for _, c := range slices.DeleteFunc(adviceCases(t), func(c adviceCase) bool { return c.Unrun != "" }) {
		t.Run(c.Advice, func(t *testing.T) {
			t.Parallel()
			for _, change := range c.Applied {
				report := c.Pod.with(change).run(t, "try", images)
				if len(report.Trials) == 0 || slices.ContainsFunc(report.Trials, func(trial struct{ Verdict, Detail string }) bool { return trial.Verdict != "works" }) {
					t.Errorf("after %+v: %+v", change, report)
				}
			}
		})
	}
}

// Advice that takes more than a pod to apply: a registry, a snapshot, a kustomization or a node's own runc.
var adviceBeyondAPod = []string{
	"push the image", "the nearest tag", "build the image for the nodes'", "add it to the input", "set the namespace in the kustomization", "that every user may enter",
}

// The lines of advice about starting and running are read from the source, so that a new one cannot go untested.
func TestEveryLineOfAdviceHasACase(t *testing.T) {
	var tested []string
	for _, c := range adviceCases(t) {
		tested = append(tested, c.Advice)
	}
	files, _ := filepath.Glob(testenv.Repository("internal", "node", "*.go"))
	lines := adviceIn(t, append(files, testenv.Repository("internal", "predict", "remedy.go")))
	for _, line := range lines {
		pattern := regexp.MustCompile(`%(\\\[\d\\\])?[a-z]`).ReplaceAllString(regexp.QuoteMeta(line), ".*")
		if !slices.ContainsFunc(tested, regexp.MustCompile(pattern).MatchString) && !slices.ContainsFunc(adviceBeyondAPod, func(known string) bool { return strings.Contains(line, known) }) {
			t.Errorf("testdata/advice.yaml has no case for %q", line)
		}
	}
	if len(lines) < 50 {
		t.Errorf("only %d lines of advice were found", len(lines))
	}
}

// adviceIn returns the texts that remedy.go returns, and those that other files assign to a Fix.
func adviceIn(t *testing.T, files []string) (lines []string) {
	collect := func(node ast.Node) {
		for part := range ast.Preorder(node) {
			if literal, ok := part.(*ast.BasicLit); ok && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") {
				text, _ := strconv.Unquote(literal.Value)
				lines = append(lines, text)
			}
		}
	}
	isFix := func(node ast.Expr) bool {
		if field, ok := node.(*ast.SelectorExpr); ok {
			node = field.Sel
		}
		name, ok := node.(*ast.Ident)
		return ok && strings.EqualFold(name.Name, "fix")
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Base(name) == "remedy.go" {
			collect(file)
			continue
		}
		for node := range ast.Preorder(file) {
			if field, ok := node.(*ast.KeyValueExpr); ok && isFix(field.Key) {
				collect(field.Value)
			} else if assignment, ok := node.(*ast.AssignStmt); ok && slices.ContainsFunc(assignment.Lhs, isFix) {
				collect(assignment.Rhs[slices.IndexFunc(assignment.Lhs, isFix)])
			}
		}
	}
	return lines
}
