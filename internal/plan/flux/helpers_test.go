package flux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/plan"
	"landfall/internal/secret"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// files are those of a repository, by path.
type files map[string]string

func write(t *testing.T, tree files) string {
	t.Helper()
	dir := source.Resolved(t.TempDir())
	archive := &txtar.Archive{Files: []txtar.File{{Name: ".git/HEAD", Data: []byte("ref: refs/heads/main\n")}}}
	for name, text := range tree {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(text)})
	}
	if err := errors.Join(txtar.Write(archive, dir), os.MkdirAll(filepath.Join(dir, "empty"), 0o700)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") }

func object(apiVersion, kind, name, fields string) string {
	namespace, name, hasNamespace := strings.Cut(name, "/")
	if !hasNamespace {
		namespace, name = "flux-system", namespace
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, namespace: %q}, %s}", apiVersion, kind, name, namespace, fields)
}

func kustomization(name, spec string) string {
	if !strings.Contains(spec, "sourceRef") {
		spec += ", sourceRef: {kind: GitRepository, name: flux-system}"
	}
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec: {"+spec+"}")
}

func release(spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "r", "spec: {"+spec+"}")
}

func sourceOf(kind, name, spec string) string {
	return object("source.toolkit.fluxcd.io/v1", kind, name, "spec: {"+spec+"}")
}

func configMap(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }

// encrypted is a Secret as SOPS leaves it. No test opens it.
func encrypted(name, key string) string {
	const value = "ENC[AES256_GCM,data:YWJj,iv:YWJjYWJjYWJjYWJjYWJjYWJjYWJjYWJjYWJjYWJjYWI=,tag:YWJjYWJjYWJjYWJjYWJjYQ==,type:str]"
	text := "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + ", namespace: flux-system}\nstringData:\n"
	return text + "  " + key + ": " + value + "\nsops:\n  age: [{recipient: age12ff67u8aq5k9gsuxntkzah2z48098zwgsagk9qz8m2pkxtw4yp3qx0984l, enc: x}]\n" +
		"  lastmodified: \"2026-01-01T00:00:00Z\"\n  mac: " + value + "\n  encrypted_regex: ^(data|stringData)$\n  version: 3.9.0\n"
}

func pod(container string) string {
	return object("v1", "Pod", "shop/web", "spec: {containers: [{name: web, image: 'localhost/app:1', "+container+"}]}")
}

const (
	// entry is a file in the entry point of a cluster.
	entry      = "clusters/prod/apps.yaml"
	restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	hardened   = "runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}"
)

var rootPod = pod("securityContext: {runAsNonRoot: true, runAsUser: 0}")

// A scenario is a repository, and what a check of it gives. Its texts are regular expressions.
type scenario struct {
	files files
	// path is what is checked. It defaults to the whole.
	path string
	// says matches each line of the report once: a finding as "severity rule object: message fix", and the rest as "unchecked object: reason".
	says []string
	// deploys and omits are looked for in the deployed objects, each of which is a line of JSON after its cluster and its unit's namespace.
	deploys, omits []string
}

func run(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) { s.check(t, plan.Options{Flags: settings.Flags{Offline: true}}) })
	}
}

func (s scenario) check(t *testing.T, options plan.Options) {
	t.Helper()
	options.Dir, options.Render.Secrets = write(t, s.files), secret.New(secret.Options{Mode: secret.Mask})
	result, err := check.New(check.Options{Plan: options}).Paths(t.Context(), []string{filepath.Join(options.Dir, s.path)})
	if err != nil {
		t.Fatal(err)
	}
	lines := report(result)
	for _, want := range s.says {
		if i := slices.IndexFunc(lines, regexp.MustCompile(want).MatchString); i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		} else {
			t.Errorf("nothing says %s", want)
		}
	}
	for _, line := range lines {
		t.Errorf("unexpected: %s", line)
	}
	var deployed strings.Builder
	for _, unit := range result.Units {
		for _, object := range unit.Objects {
			if unit.By.Node != nil {
				fmt.Fprintf(&deployed, "%s %s %s\n", unit.Cluster.Name, unit.Namespace, object.JSON())
			}
		}
	}
	for _, pattern := range slices.Concat(s.deploys, s.omits) {
		if want := slices.Contains(s.deploys, pattern); regexp.MustCompile(pattern).MatchString(deployed.String()) != want {
			t.Errorf("want %s to be deployed: %t; got\n%s", pattern, want, &deployed)
		}
	}
}

// report leaves out that no image and no key is at hand.
func report(result *check.Result) (lines []string) {
	for _, found := range result.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s %s", found.Severity, found.Rule, found.Object, found.Message, found.Fix))
	}
	for _, item := range result.Unchecked {
		if !isAboutImage(item.Unchecked) && !strings.Contains(item.Reason, "the MAC of a SOPS file") {
			lines = append(lines, fmt.Sprintf("unchecked %s: %s", item.Object, item.Reason))
		}
	}
	return lines
}

func isAboutImage(item finding.Unchecked) bool {
	return item.Container != "" && strings.Contains(item.Reason, "localhost/")
}
