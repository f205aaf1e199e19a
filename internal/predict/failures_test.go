package predict_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/node/kernel"
	"landfall/internal/plan"
	"landfall/internal/settings"
)

type object = map[string]any

// A failureCase is one side, broken or fixed, of a file in testdata/failures.txtar.
type failureCase struct {
	Cluster, Runtime, Evidence string
	Severity                   finding.Severity
	Expect                     []finding.Rule
	Namespace, Pod             object
	Objects                    []object
	Images                     map[string]struct {
		Config image.Config
		Files  map[string]caseFile
	}
}

type caseFile struct {
	Dir                                 bool
	Text, Link, Copy, Owner, Mode, Caps string
}

func TestFailuresAreCaughtAndTheirNearMissesPass(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/failures.txtar")
	if err != nil {
		t.Fatal(err)
	}
	difference := regexp.MustCompile(`(?s)\[-(.*?)-\]|\{\+(.*?)\+\}`)
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			side := func(keep string) (c failureCase) {
				if err := yaml.Unmarshal(slices.Concat(archive.Comment, difference.ReplaceAll(file.Data, []byte(keep))), &c); err != nil {
					t.Fatal(err)
				}
				return c
			}
			if got := summary(side("$2").check(t)); got != "" {
				t.Errorf("the fixed pod got %s", got)
			}
			broken := side("$1")
			result := broken.check(t)
			caught := slices.ContainsFunc(result.Findings, func(f check.Finding) bool {
				return f.Severity == cmp.Or(broken.Severity, finding.Error) && slices.Contains(broken.Expect, f.Rule)
			})
			if !caught && broken.Evidence != "run" {
				t.Errorf("the broken pod got %q, want a finding under %s", summary(result), broken.Expect)
			}
		})
	}
}

func (c failureCase) check(t *testing.T) *check.Result {
	images := map[string]v1.Image{}
	for name, described := range c.Images {
		var layer []imagetest.File
		for _, path := range slices.Sorted(maps.Keys(described.Files)) {
			layer = append(layer, described.Files[path].entry(path))
		}
		described.Config.Env = append(described.Config.Env, "PATH=/usr/local/bin:/usr/bin:/bin")
		images["docker.io/library/"+name+":latest"] = imagetest.New(t, described.Config, busyboxBase(), layer)
	}
	flags := settings.Flags{Cluster: []string{cmp.Or(c.Cluster, "kubernetes-1.34")}, Images: []string{imagetest.Layout(t, images)}, Offline: true}
	namespace := object{"name": "demo", "labels": c.Namespace["labels"]}
	if strings.HasPrefix(c.Cluster, "openshift") {
		const ids = "1000650000/10000"
		namespace["annotations"] = object{"openshift.io/sa.scc.mcs": "s0:c26,c5", "openshift.io/sa.scc.uid-range": ids, "openshift.io/sa.scc.supplemental-groups": ids}
	} else {
		flags.Runtime = cmp.Or(c.Runtime, "containerd-1")
	}
	if c.Pod != nil {
		c.Objects = append(c.Objects, object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "app"}, "spec": c.Pod})
	}
	for _, o := range c.Objects {
		if metadata, ok := o["metadata"].(object); ok && o["kind"] != "StorageClass" && o["kind"] != "PodSecurityPolicy" {
			metadata["namespace"] = "demo"
		}
	}
	list, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": append(c.Objects, object{"apiVersion": "v1", "kind": "Namespace", "metadata": namespace})})
	if err != nil {
		t.Fatal(err)
	}
	return run(t, check.New(check.Options{Plan: plan.Options{Flags: flags}}), string(list))
}

func (f caseFile) entry(path string) imagetest.File {
	entry := imagetest.File{Name: path[1:], Text: f.Text, Link: f.Link}
	if f.Dir {
		entry.Name += "/"
	}
	if f.Copy != "" {
		entry.Text, entry.Mode = imagetest.ELF, 0o755
	}
	_, _ = fmt.Sscanf(f.Owner, "%d:%d", &entry.UID, &entry.GID) // the owner and mode are optional
	_, _ = fmt.Sscanf(f.Mode, "%o", &entry.Mode)
	if name, found := strings.CutSuffix(strings.TrimPrefix(f.Caps, "cap_"), "=ep"); found {
		entry.Caps = image.FileCaps{Permitted: uint64(kernel.CapNamed(name)), Effective: true}
	}
	return entry
}

func busyboxBase() []imagetest.File {
	base := []imagetest.File{
		{Name: "bin/busybox", Text: imagetest.ELF, Mode: 0o755},
		{Name: "etc/passwd", Text: "root:x:0:0::/root:/bin/sh\n"},
		{Name: "etc/group", Text: "root:x:0:\n"},
		{Name: "root/", Mode: 0o700},
		{Name: "tmp/", Mode: 0o1777},
	}
	for applet := range strings.FieldsSeq(`awk cat chgrp chmod chown cp cut date dirname env find grep hostname httpd id ip ln mkdir mktemp mv nc
		ping readlink rm sed seq sh sleep stat su tar tee touch whoami xargs`) {
		base = append(base, imagetest.File{Name: "bin/" + applet, Link: "busybox"})
	}
	return base
}
