package compare_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/cache"
	"landfall/internal/check"
	"landfall/internal/compare"
	"landfall/internal/render/remote"
	"landfall/internal/report"
	"landfall/internal/secret"
	"landfall/internal/source"
	"landfall/internal/testenv"
)

type files = map[string]string

type reviewed struct {
	*compare.Review
	dir      string
	redactor *secret.Redactor
}

// committed returns a repository that has some files in HEAD, and changes to them in its working tree. An empty text removes a file.
func committed(t *testing.T, before, changes files) string {
	t.Helper()
	dir := source.Resolved(t.TempDir())
	testenv.Write(t, dir, before)
	git(t, dir, "init", "-q")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-qm", "first")
	testenv.Write(t, dir, changes)
	for name, text := range changes {
		if text != "" {
			continue
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func optionsFor(dir string, redactor *secret.Redactor) (options check.Options) {
	options.Plan.Render.Remotes, options.Plan.Flags.Offline = remote.New(remote.Options{Cache: cache.New(""), Offline: true}), true
	options.Images.Offline, options.Plan.Dir, options.Plan.Hide = true, dir, redactor.Add
	options.Plan.Render.Secrets = secret.New(secret.Options{Mode: secret.Mask, Redactor: redactor})
	return options
}

func review(t *testing.T, before, changes files) reviewed {
	t.Helper()
	dir, redactor := committed(t, before, changes), secret.NewRedactor()
	result, err := compare.Diff(t.Context(), optionsFor(dir, redactor), []string{dir}, "HEAD", "")
	if err != nil {
		t.Fatal(err)
	}
	return reviewed{result, dir, redactor}
}

func (r reviewed) as(t *testing.T, format report.Format, verbose bool) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Review(&out, r.Review, report.Style{Format: format, Verbose: verbose, Dir: r.dir, Repository: r.dir, Redact: r.redactor.Redact}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func with(all ...files) files {
	merged := files{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}

func flux(name, spec string) string {
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + ", namespace: flux-system}\n" +
		"spec: {path: ./" + name + ", targetNamespace: shop, sourceRef: {kind: GitRepository, name: flux-system}, " + spec + "}\n"
}

func application(metadata, spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: app, namespace: argocd, " + metadata + "}\n" +
		"spec: {project: default, source: {repoURL: https://example.com/repo, path: app}, destination: {name: prod, namespace: shop}, " + spec + "}\n"
}

func deployment(container string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n  template:\n" +
		"    metadata: {labels: {app: web}}\n    spec:\n      containers:\n        - {name: web, " + container + "}\n"
}

func object(kind, name, rest string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\n" + rest + "\n"
}

func release(spec string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n" +
		"  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}\n  " + spec + "\n"
}

func chart(version string) string { return "{apiVersion: v2, name: web, version: " + version + "}" }

func encrypted(data string) string {
	return object("Secret", "db", "stringData:\n  user: ENC[AES256_GCM,data:dXNlcg==,iv:aXY=,tag:dGFn,type:str]\n  password: ENC[AES256_GCM,data:"+data+",iv:aXY=,tag:dGFn,type:str]") +
		"sops:\n  age: [{recipient: age1x, enc: x}]\n  lastmodified: \"2026-01-01T00:00:00Z\"\n  mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]\n  encrypted_regex: ^stringData$\n  version: 3.9.0\n"
}

func TestWhatAReviewSays(t *testing.T) {
	claim, kept := object("PersistentVolumeClaim", "data", "spec: {}"), object("ConfigMap", "kept", "")
	app := files{"app/claim.yaml": claim, "app/kept.yaml": kept}
	pruned := files{"clusters/prod/app.yaml": flux("app", "prune: true")}
	generated := "resources: [web.yaml]\nconfigMapGenerator: [{name: conf, files: [app.conf]}]\n"
	role := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: reader}\nrules: [{apiGroups: [''], resources: [%s], verbs: [get, list]}]\n"
	crd := func(properties string) string {
		return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n" +
			"spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {" + properties + "}}}}]}\n"
	}
	overlays := files{"base/kustomization.yaml": "resources: [c.yaml]", "base/c.yaml": object("ConfigMap", "c", "data: {a: one}")}
	for i := range 40 {
		overlays[fmt.Sprintf("overlays/%02d/kustomization.yaml", i)] = fmt.Sprintf("{resources: [../../base], namespace: n%d}", i)
	}
	edited := func(value string) files {
		all := files{}
		for i := range 5 {
			all[fmt.Sprint(i, "/c.yaml")] = object("ConfigMap", fmt.Sprint("c", i), "data: {a: "+value+"}")
		}
		return all
	}
	job := "apiVersion: batch/v1\nkind: Job\nmetadata: {name: load}\nspec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:%d'}]}}}\n"
	privileged := strings.Replace(deployment("image: a, securityContext: {privileged: true}"), "{name: web}", "{name: web, namespace: shop}", 1)
	random := with(pruned, files{
		"app/release.yaml": release("values: {}"), "chart/Chart.yaml": chart("1.0.0"),
		"chart/templates/c.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  labels: {helm.sh/chart: web-{{ .Chart.Version }}}\ndata: {id: a{{ randAlpha 9 }}}\n",
	})
	for name, test := range map[string]struct {
		before, changes files
		want, not       []string
	}{
		"Flux prunes a claim": {with(app, pruned), files{"app/claim.yaml": ""},
			[]string{"Data is lost:\n  PersistentVolumeClaim/shop/data in prod", "Kustomization app prunes", "- PersistentVolumeClaim/shop/data  app/claim.yaml:1"}, nil},
		"Flux does not prune": {with(app, files{"clusters/prod/app.yaml": flux("app", "prune: false")}), files{"app/claim.yaml": ""},
			[]string{"Kustomization app does not prune"}, []string{"Data is lost"}},
		"Argo CD prunes": {with(app, files{"argo/app.yaml": application("", "syncPolicy: {automated: {prune: true}}")}), files{"app/claim.yaml": ""},
			[]string{"Application app prunes"}, nil},
		"a deployer goes with its objects": {
			with(app, files{"clusters/prod/top.yaml": flux("top", "prune: true"), "top/app.yaml": flux("app", "prune: true"), "top/kept.yaml": object("ConfigMap", "top", "")}),
			files{"top/app.yaml": "", "app/claim.yaml": "", "app/kept.yaml": ""}, []string{"it goes with Kustomization app", "Data is lost"}, nil},
		"an object moves to another root": {
			with(app, pruned, files{"clusters/prod/db.yaml": flux("db", "prune: true"), "db/c.yaml": object("ConfigMap", "db", "")}),
			files{"app/claim.yaml": "", "db/claim.yaml": claim}, nil, []string{"Deleted"}},
		"a root that breaks deletes nothing": {with(app, pruned), files{"app/claim.yaml": claim + "data: ["},
			[]string{"Not compared:\n  Kustomization/flux-system/app (after the change)", "1 root could not be compared"}, []string{"Deleted", "No difference"}},
		"a path that is gone deletes nothing": {with(app, pruned), files{"clusters/prod/app.yaml": strings.Replace(flux("app", "prune: true"), "./app", "./ap", 1)},
			[]string{"source-missing", "could not be compared"}, []string{"Deleted"}},
		"order is no change": {
			files{"web.yaml": deployment("image: a, env: [{name: A}, {name: B}], securityContext: {capabilities: {add: [CHOWN, KILL]}}")},
			files{"web.yaml": deployment("env: [{name: B}, {name: A}], image: a, securityContext: {capabilities: {add: [KILL, CHOWN]}}")}, []string{"No difference."}, nil},
		"the order of arguments is one": {files{"web.yaml": deployment("image: a, args: [b, c]")}, files{"web.yaml": deployment("image: a, args: [c, b]")},
			[]string{"containers[web].args  web.yaml:10", "Restarted:"}, nil},
		"an image": {files{"web.yaml": deployment("image: 'web:1'")}, files{"web.yaml": deployment("image: 'web:2'")}, []string{": web:1 → 2\n"}, nil},
		"a hashed ConfigMap": {
			files{"kustomization.yaml": generated, "web.yaml": deployment("image: a, envFrom: [{configMapRef: {name: conf}}]"), "app.conf": "a\nb\nc\n"},
			files{"app.conf": "a\nB\nc\n"}, []string{"data[app.conf]  app.conf:2\n      a\n-     b\n+     B\n", "for its configuration", "2 objects changed."}, []string{"configMapRef"}},
		"forty overlays": {overlays, files{"base/c.yaml": object("ConfigMap", "c", "data: {a: two}")},
			[]string{"overlays/02 and 37 more\n", "data.a: one → two  base/c.yaml:4\n\n40 objects changed."}, nil},
		"a variable": {
			files{"clusters/prod/app.yaml": flux("app", "postBuild: {substitute: {SIZE: small}}"), "app/c.yaml": object("ConfigMap", "c", "data:\n  size: ${SIZE}")},
			files{"clusters/prod/app.yaml": flux("app", "postBuild: {substitute: {SIZE: large}}")}, []string{"data.size: small → large  clusters/prod/app.yaml:4"}, nil},
		"a chart's version and its random values": {random, files{"chart/Chart.yaml": chart("1.0.1")}, []string{"ConfigMap/shop/c: only version labels"}, []string{"data.id"}},
		"rights": {files{"r.yaml": fmt.Sprintf(role, "pods, nodes")}, files{"r.yaml": fmt.Sprintf(role, "secrets, pods")},
			[]string{"now grants get, list on secrets\n", "no longer grants get, list on nodes\n"}, nil},
		"a large CRD": {files{"crd.yaml": crd("old: {}")}, files{"crd.yaml": crd("a: {}, b: {}, c: {}, d: {}, e: {}, f: {}, g: {}")},
			[]string{"schema: fields added: a, b, c, d, e and 2 more; removed: old;"}, nil},
		"one edit in many files": {edited("one"), edited("two"), []string{"data.a: one → two  0/c.yaml:4\n    and the same edit in 4 other places\n\n5 objects changed."}, nil},
		"a base that is left alone": {
			with(overlays, files{"last/kustomization.yaml": "{resources: [../b], namespace: x}", "b/kustomization.yaml": "resources: [c.yaml]", "b/c.yaml": kept}),
			files{"last/kustomization.yaml": ""}, []string{"Nothing includes or deploys this any more", "\n1 object removed."}, []string{"+ ConfigMap"}},
		"the entry that lists a base": {
			with(pruned, files{"app/kustomization.yaml": "namespace: shop\nresources:\n- kept.yaml\n- ../b\n", "app/kept.yaml": kept, "b/kustomization.yaml": "resources: [c.yaml]", "b/c.yaml": claim}),
			files{"app/kustomization.yaml": "# The claim is gone.\nnamespace: 'shop'\nresources:\n- kept.yaml\n"}, []string{"- PersistentVolumeClaim/shop/data  app/kustomization.yaml:4"}, nil},
		"a deletion beside a base that cannot be fetched": {
			with(app, pruned, files{"app/kustomization.yaml": "resources: [claim.yaml, kept.yaml, 'https://example.com/a.yaml', 'https://example.com/b.yaml']"}),
			files{"app/kustomization.yaml": "resources: [kept.yaml, 'https://example.com/a.yaml']"}, []string{"Data is lost", "could not be compared"}, nil},
		"a Job that is made anew": {
			files{"clusters/prod/app.yaml": flux("app", "force: true"), "app/job.yaml": fmt.Sprintf(job, 1)}, files{"app/job.yaml": fmt.Sprintf(job, 2)},
			[]string{"Must be recreated:\n  Job/shop/load in prod"}, nil},
		"line ends": {
			files{"kustomization.yaml": generated, "web.yaml": kept, "app.conf": "a\r\nb\r\n"}, files{"app.conf": "a\nb\n"}, []string{"only its line ends changed"}, nil},
		"a finding in a root that has not changed": {
			files{"ns/ns.yaml": object("Namespace", "shop", ""), "web/web.yaml": privileged},
			files{"ns/ns.yaml": object("Namespace", "shop, labels: {pod-security.kubernetes.io/enforce: baseline}", "")}, []string{"error[refused]", "1 new error"}, nil},
		"ciphertext": {files{"s.yaml": encrypted("b2xk")}, files{"s.yaml": encrypted("bmV3")},
			[]string{"stringData.password: its ciphertext changed", "1 object changed"}, []string{"stringData.user", "bmV3"}},
		"a Secret's keys": {files{"s.yaml": object("Secret", "s", "stringData: {a: x, b: q}")}, files{"s.yaml": object("Secret", "s", "stringData: {a: z, c: q}")},
			[]string{"stringData.a: changed", "stringData.b: removed", "stringData.c: added"}, []string{"→"}},
	} {
		t.Run(name, func(t *testing.T) {
			text := review(t, test.before, test.changes).as(t, report.Text, false)
			for _, part := range slices.Concat(test.want, test.not) {
				if want := slices.Contains(test.want, part); strings.Contains(text, part) != want {
					t.Errorf("has %q: want %t, in:\n%s", part, want, text)
				}
			}
		})
	}
}

func TestAPlantedSecretIsInNoFormat(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	transforms := []string{"toString", "upper", "b64enc", "trunc 12", `printf "db://%s@host"`, `replace "q" "-"`, "b32enc", "sha256sum"}
	routes := []func(value string) files{
		func(value string) files {
			return files{"app/release.yaml": release("valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: word}]"), "app/s.yaml": object("Secret", "s", "data: {k: "+encode(value)+"}")}
		},
		func(value string) files {
			return files{"app/release.yaml": release("valuesFrom: [{kind: Secret, name: s}]"), "app/s.yaml": object("Secret", "s", "stringData: {values.yaml: 'word: "+value+"'}")}
		},
		func(value string) files {
			return files{
				"app/release.yaml": release("values:\n    word: ${WORD}"), "clusters/prod/app.yaml": flux("app", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"),
				"clusters/prod/s.yaml": object("Secret", "s, namespace: flux-system", "stringData: {WORD: "+value+"}"),
			}
		},
		func(value string) files { return files{"app/release.yaml": release("values:\n    word: " + value)} },
		func(value string) files {
			return files{"app/release.yaml": release("values: {}"), "chart/values.yaml": "word: '" + value + "'"}
		},
		func(value string) files { // nothing deploys the chart
			return files{"app/kept.yaml": object("ConfigMap", "kept", ""), "chart/values.yaml": "word: >-\n  " + value + "\n"}
		},
		func(value string) files {
			return files{
				"app/kept.yaml":               object("ConfigMap", "kept", ""),
				"inflated/kustomization.yaml": "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: chart, releaseName: web, valuesInline: {word: " + value + "}}]",
			}
		},
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprintf("wq%xq%x", random.Uint32(), random.Uint64()) }
	for i := range len(routes) * len(transforms) {
		route, transform, old, current := routes[i%len(routes)], transforms[i/len(routes)], word(), word()
		template := object("ConfigMap", "c", "data:\n  copy: {{ .Values.word | "+transform+" | quote }}") + "---\n" + object("Secret", "made", "data:\n  k: {{ .Values.word | b64enc }}")
		base := files{"clusters/prod/app.yaml": flux("app", "prune: true"), "chart/Chart.yaml": chart("1.0.0"), "chart/values.yaml": "word: none", "chart/templates/c.yaml": template}
		changes := route(current)
		if random.IntN(2) == 0 {
			changes["chart/templates/d.yaml"] = strings.ReplaceAll(template, "{name: ", "{name: new-")
		}
		r := review(t, with(base, route(old)), changes)
		for _, format := range []report.Format{report.Text, report.JSON, report.Markdown} {
			text := r.as(t, format, true)
			if !strings.Contains(text, "data.copy") || format == report.JSON && !json.Valid([]byte(text)) {
				t.Fatalf("route %d, %s: the change is not told:\n%s", i%len(routes), transform, text)
			}
			for _, made := range slices.Concat(madeOf(old), madeOf(current)) {
				if strings.Contains(strings.ToLower(text), strings.ToLower(made)) {
					t.Fatalf("route %d, %s: %s shows:\n%s", i%len(routes), transform, made, text)
				}
			}
		}
	}
}

// madeOf returns a part of what each transform makes of a value.
func madeOf(value string) []string {
	return []string{value[2:9], base64.StdEncoding.EncodeToString([]byte(value))[:12], base32.StdEncoding.EncodeToString([]byte(value))[:16], fmt.Sprintf("%x", sha256.Sum256([]byte(value)))[:12]}
}

func TestMarkdownFitsACommentAndKeepsTextAsText(t *testing.T) {
	changes := files{}
	for i := range 150 {
		changes[fmt.Sprintf("<b>%d/c.yaml", i)] = object("ConfigMap", "c", "data:\n  text: |\n"+strings.Repeat("    ```` </details> @all "+strings.Repeat("x", 100)+"\n", 20))
	}
	text := review(t, files{"c.yaml": object("ConfigMap", "c", "")}, changes).as(t, report.Markdown, false)
	if len(text) > 65_536 || !strings.Contains(text, "more sections") {
		t.Errorf("%d bytes, or no word of what is left out", len(text))
	}
	fenced := false
	for line := range strings.Lines(text) {
		fenced = fenced != strings.HasPrefix(line, "`````")
		if !fenced && (strings.Contains(line, "<b>") || strings.Contains(line, "@all")) {
			t.Fatalf("outside code: %s", line)
		}
	}
}

func TestOnlyChangedUnitsAreRenderedTwice(t *testing.T) {
	labelled := "{resources: [c.yaml], namePrefix: x-}" // so that each rendering makes new nodes
	transformer := "{resources: [c.yaml], transformers: [t.yaml]}"
	patch := func(value string) string { return object("ConfigMap", "far", "data: {a: "+value+"}") }
	dir := committed(t, files{
		"same/kustomization.yaml": labelled, "same/c.yaml": object("ConfigMap", "same", ""),
		"edited/kustomization.yaml": labelled, "edited/c.yaml": object("ConfigMap", "edited", ""),
		"far/kustomization.yaml": transformer, "far/c.yaml": object("ConfigMap", "far", ""), "patch.txt": patch("one"),
		"far/t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: ../patch.txt}",
	}, files{"edited/c.yaml": object("ConfigMap", "edited", "data: {}"), "patch.txt": patch("two")})
	checker := check.New(optionsFor(dir, secret.NewRedactor()))
	now, err := checker.Plan(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	commit, done, err := checker.Files().AtCommit(t.Context(), dir, "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	then, err := checker.At(commit).Plan(t.Context(), []string{dir})
	if err != nil || len(then.Units) != 3 {
		t.Fatal(err, then)
	}
	for i, unit := range then.Units {
		if shared := unit.Objects[0] == now.Units[i].Objects[0]; shared != (filepath.Base(unit.Path) == "same") {
			t.Errorf("%s: its rendering is shared: %t", unit.Path, shared)
		}
	}
}
