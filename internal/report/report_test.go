package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"landfall/internal/check"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/report/page"
	"landfall/internal/settings"
	"landfall/internal/testenv"
)

// golden compares text with a file. UPDATE=1 rewrites the file.
func golden(t *testing.T, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; UPDATE=1 rewrites it:\n%s", path, diff)
	}
}

func printed(t *testing.T, result *check.Result, style Style) string {
	t.Helper()
	style.Dir, style.Repository, style.Version = "/repo/apps", "/repo", "v1.0.0"
	var out bytes.Buffer
	if err := Findings(&out, result, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func rootAt(path string) *plan.Unit {
	profile := cluster.Profile{Name: "kubernetes-1.24", Runtime: cluster.Containerd1}
	return &plan.Unit{Kind: render.Kustomization, Path: path, Cluster: &plan.Cluster{}, View: &cluster.View{Profile: profile}, Order: plan.Order{Namespace: "demo"}}
}

// sample has one of everything that a report can hold.
func sample() *check.Result {
	app := manifest.NewSource("/repo/apps/base/ldap server.yaml", []byte("containers:\n        - name: openldap # the directory\n"))
	policy := manifest.NewSource("/repo/policy.yaml", []byte("spec:\n  requiredDropCapabilities:\n  - ALL\n"))
	script := manifest.NewSource("/usr/local/bin/start", []byte("chown -R openldap:openldap /var/lib/ldap\nexec slapd -u openldap\n"))
	script.Origin = "image localhost/lab:openldap"
	units := []*plan.Unit{rootAt("/repo/apps/dev"), rootAt("/repo/apps/prod")}
	crash := finding.Finding{
		Rule: finding.CapabilityMissing, Severity: finding.Error, Object: "Deployment/demo/ldap", Container: "openldap",
		Message: "container openldap will be admitted, then crash-loop", At: app.At(2, 11), Label: "runs as root, but with no capabilities",
		Because: []manifest.Note{
			{At: script.At(1, 1), Text: "fails here: needs CHOWN and DAC_OVERRIDE, and `set -e` ends the script"},
			{At: script.At(2, 6), Text: "would fail next: port 389 needs NET_BIND_SERVICE; -u and -g need SETUID and SETGID"},
			{Text: "allowedCapabilities only lets a pod ask for a capability; this pod asks for none"},
			{At: policy.At(2, 3), Text: "admission drops every capability from the container"},
		},
		Symptom: "chown: /repo/apps/data: Operation not permitted",
		Fix:     "keep ALL dropped; add these to /repo/apps/base/app.yaml:2\nCHOWN, DAC_OVERRIDE, NET_BIND_SERVICE, SETGID, SETUID",
	}
	doubt := finding.Finding{Rule: finding.WriteDenied, Severity: finding.Warning, Object: "Job/demo/load", Message: "it may not write /repo/apps/data", At: app.At(1, 1)}
	return &check.Result{
		Units:    units,
		Pods:     []*check.Pod{{Units: units}, {Units: units}},
		Findings: []check.Finding{{Finding: crash, Units: units}, {Finding: doubt, Units: units[1:]}},
		Accepted: []check.Finding{{Finding: doubt, Units: units[:1], Acceptance: &settings.Acceptance{Reason: "The disk is prepared."}}},
		Unchecked: []check.Unchecked{
			{Unchecked: finding.Unchecked{Object: "Job/demo/load", Container: "main", At: app.At(1, 1), Reason: "image a:1 could not be read", Blocking: true}},
			{Unchecked: finding.Unchecked{Object: "Kafka/demo/bus", Reason: "an operator makes its pods"}},
		},
		Notices: []manifest.Note{{At: policy.At(1, 1), Text: "this acceptance of refused matches no finding"}},
		Since:   &check.Comparison{Ref: "main", Known: 2, Cleared: 1, Changes: []check.Change{{Object: "Job/demo/load", Container: "main", At: app.At(1, 1), Text: "now runs as uid 0, not 1001"}}},
	}
}

func TestFormats(t *testing.T) {
	for name, style := range map[string]Style{
		"text-80.txt": {Width: 80}, "text-120.txt": {Width: 120, Verbose: true}, "findings.json": {Format: JSON}, "github.txt": {Format: GitHub}, "summary.md": {Format: Markdown},
	} {
		golden(t, filepath.Join("testdata", name), printed(t, sample(), style))
	}
}

func TestARepeatedMessageIsFramedOnce(t *testing.T) {
	result := sample()
	for range 20 {
		result.Findings = append(result.Findings, result.Findings[1])
	}
	text := printed(t, result, Style{})
	if strings.Count(text, "it may not write") != 3 || !strings.Contains(text, "20 more, in brief") || !strings.Contains(text, "and 15 other places") {
		t.Errorf("want the warning in the overview, once in full, and once above its other places:\n%s", text)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	colored := printed(t, sample(), Style{Width: 80, Color: true})
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored, "")
	if diff := cmp.Diff(printed(t, sample(), Style{Width: 80}), stripped); diff != "" || colored == stripped {
		t.Errorf("colour must be there, and change no text:\n%s", diff)
	}
}

func TestTextFitsItsWidth(t *testing.T) {
	for columns := 60; columns <= 120; columns++ {
		for line := range strings.Lines(printed(t, sample(), Style{Width: columns})) {
			if page.Width(strings.TrimSuffix(line, "\n")) > columns {
				t.Errorf("wider than %d: %s", columns, line)
			}
		}
	}
}

func TestSARIFFollowsItsSchema(t *testing.T) {
	for _, result := range []*check.Result{sample(), hostile(), {}} {
		text := printed(t, result, Style{Format: SARIF})
		log, err := sarif.FromString(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := log.Validate(); err != nil {
			t.Error(err)
		}
		// The library drops a key that it does not know before it validates, so compare what it kept.
		var written, kept any
		again, _ := json.Marshal(log)
		if json.Unmarshal([]byte(text), &written) != nil || json.Unmarshal(again, &kept) != nil || !isPart(written, kept) {
			t.Errorf("the log has a key that SARIF lacks:\n%s", text)
		}
	}
	log, _ := sarif.FromString(printed(t, sample(), Style{Format: SARIF, Verbose: true}))
	results := log.Runs[0].Results
	if uri := *results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI; uri != "apps/base/ldap%20server.yaml" {
		t.Errorf("the first result is in %s", uri)
	}
	if len(results) != 3 || len(results[0].RelatedLocations) != 1 || len(results[2].Suppressions) != 1 {
		t.Errorf("want three results: the first with its local cause, the last suppressed")
	}
}

// GitHub refuses a whole file for one result with no location, and ignores suppressions.
func TestSARIFSuitsGitHub(t *testing.T) {
	result := sample()
	fetched := manifest.NewSource("templates/pod.yaml", []byte("kind: Pod"))
	fetched.Origin = "chart web 1.0.0"
	unit := rootAt("/repo/apps/web")
	unit.Inputs = func() render.Inputs { return render.Inputs{Files: []string{"/repo/apps/web/release.yaml"}} }
	remote := check.Finding{Units: []*plan.Unit{unit}, Finding: finding.Finding{
		Rule: finding.BuildFailed, Severity: finding.Error, At: fetched.At(1, 1), Message: "no value for {0}",
	}}
	result.Findings = []check.Finding{remote}
	log, err := sarif.FromString(printed(t, result, Style{Format: SARIF}))
	if err != nil {
		t.Fatal(err)
	}
	results := log.Runs[0].Results
	if len(results) != 1 || len(results[0].Locations) != 1 || *results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI != "apps/web/release.yaml" {
		t.Fatalf("want one result, in the file that names the chart; got %d", len(results))
	}
	if text := *results[0].Message.Text; text != "no value for {{0}}" {
		t.Errorf("the message %q has a placeholder", text)
	}
	for _, rule := range log.Runs[0].Tool.Driver.Rules {
		if len(*rule.FullDescription.Text) > 1024 {
			t.Errorf("GitHub cuts the description of %s", *rule.ID)
		}
	}
	result.Findings = slices.Repeat(result.Findings, mostResults+2)
	if text := printed(t, result, Style{Format: SARIF}); strings.Count(text, `"ruleId"`) != mostResults || !strings.Contains(text, "2 more findings") {
		t.Error("want as many results as GitHub takes, and a notice of the rest")
	}
}

func TestAnAnnotationKeepsItsFix(t *testing.T) {
	result := sample()
	found := &result.Findings[0]
	found.Because, found.Symptom = slices.Repeat(found.Because, 30), strings.Repeat("provider anyuid: Forbidden, ", 300)
	annotation, _, _ := strings.Cut(printed(t, result, Style{Format: GitHub}), "\n")
	if len(annotation) > 4096 || !strings.Contains(annotation, "fix: keep ALL") {
		t.Errorf("the runner would cut this:\n%s", annotation)
	}
}

func isPart(part, whole any) bool {
	switch part := part.(type) {
	case map[string]any:
		whole, _ := whole.(map[string]any)
		for key, value := range part {
			if !isPart(value, whole[key]) {
				return false
			}
		}
		return true
	case []any:
		whole, _ := whole.([]any)
		for i, value := range part {
			if i >= len(whole) || !isPart(value, whole[i]) {
				return false
			}
		}
		return true
	}
	return part == whole
}

const attack = "x\x1b[2J\r\n::error::forged\n##[error]forged\n```\n@everyone <img src=x> `[a](b)\u202e 100%0A"

// forgedCommand matches the two forms that GitHub's runner acts on.
var forgedCommand = regexp.MustCompile(`(?m)^\s*::error::|##\[`)

func hostile() *check.Result {
	at := manifest.NewSource("/repo/a,b:"+attack, []byte(attack)).At(1, 1)
	units := []*plan.Unit{rootAt("/repo/" + attack), rootAt("/repo/b")}
	return &check.Result{
		Units: units,
		Findings: []check.Finding{{Units: units, Finding: finding.Finding{
			Rule: finding.Refused, Severity: finding.Error, Object: attack, Task: attack, Message: attack, At: at, Label: attack,
			Because: []manifest.Note{{At: at, Text: attack}, {Text: attack}}, Symptom: attack, Fix: attack,
		}}},
		Unchecked: []check.Unchecked{{Unchecked: finding.Unchecked{Object: attack, At: at, Reason: attack}}},
		Notices:   []manifest.Note{{At: at, Text: attack}},
		Since:     &check.Comparison{Ref: attack, Changes: []check.Change{{Object: attack, At: at, Text: attack}}},
	}
}

func TestInputStaysText(t *testing.T) {
	for _, format := range []Format{Text, GitHub, Markdown} {
		text := printed(t, hostile(), Style{Format: format})
		if strings.ContainsAny(text, "\x1b\r\u202e") {
			t.Errorf("%s acts on a terminal: %q", format, text)
		}
	}
	for _, format := range []Format{Text, GitHub, Markdown, JSON, SARIF} {
		if text := printed(t, hostile(), Style{Format: format, Width: 30}); forgedCommand.MatchString(text) {
			t.Errorf("%s lets the input give a workflow command:\n%s", format, text)
		}
	}
	annotations := printed(t, hostile(), Style{Format: GitHub})
	if strings.Count(annotations, "\n") != 6 || !strings.HasPrefix(annotations, "::error file=a%2Cb%3Ax") || !strings.Contains(annotations, "100%250A") {
		t.Errorf("want four escaped commands and a summary:\n%s", annotations)
	}
	outside := regexp.MustCompile("(?ms)^````text\n.*?^````$|```` .*? ````").ReplaceAllString(printed(t, hostile(), Style{Format: Markdown}), "")
	if strings.Contains(outside, "@everyone") {
		t.Errorf("Markdown has input outside its code:\n%s", outside)
	}
}

func TestALongReportLeadsWithWhatMatters(t *testing.T) {
	result := sample()
	crash := result.Findings[0]
	result.Findings, result.Since = nil, nil
	for i := range 300 {
		noise := check.Finding{Finding: finding.Finding{Rule: finding.BuildFailed, Severity: finding.Error, Message: fmt.Sprint("no file ", i, strings.Repeat(" x", 100))}}
		result.Findings = append(result.Findings, noise)
		result.Unchecked = append(result.Unchecked, check.Unchecked{Unchecked: finding.Unchecked{Reason: fmt.Sprintf("image a:%d could not be read", i), Blocking: true}})
	}
	result.Findings = append(result.Findings, crash)

	text := printed(t, result, Style{Width: 80})
	screen := strings.Join(strings.Split(text, "\n")[:24], "\n")
	if !strings.HasPrefix(screen, "301 errors") || !strings.Contains(screen, crash.Message) {
		t.Errorf("the first screen lacks the counts or the one crash:\n%s", screen)
	}
	if lines := strings.Count(text, "\n"); lines > 200 || !strings.Contains(text, "And 277 other findings") {
		t.Errorf("one noisy rule makes %d lines, or is not counted", lines)
	}
	if strings.Count(text, "could not be read") != 2 || !strings.Contains(text, "301 like Job/demo/load") {
		t.Error("alike unchecked items must share a line")
	}
	if verbose := printed(t, result, Style{Verbose: true}); !strings.Contains(verbose, "image a:299 could") {
		t.Error("--verbose must list everything")
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	result := sample()
	result.Findings, result.Accepted = slices.Repeat(result.Findings, 500), slices.Repeat(result.Accepted, 2000)
	result.Since.Changes, result.Notices = slices.Repeat(result.Since.Changes, 2000), slices.Repeat(result.Notices, 2000)
	text := printed(t, result, Style{Format: Markdown})
	if len(text) > 65536 || strings.Count(text, "Left out for length") != 4 || !strings.Contains(text, "2 unchecked") {
		t.Errorf("%d bytes, which end in:\n%s", len(text), text[len(text)-1000:])
	}
}

func TestAFolderOfTemplatesIsNamed(t *testing.T) {
	result := &check.Result{}
	for i := range 9 {
		template := rootAt(fmt.Sprint("/repo/apps/hack/templates/", i))
		result.Units = append(result.Units, template, rootAt(fmt.Sprint("/repo/apps/live/", i)))
		if i > 1 {
			failure := finding.Finding{Rule: finding.BuildFailed, Severity: finding.Error, Message: fmt.Sprint("no file ", i)}
			result.Findings = append(result.Findings, check.Finding{Finding: failure, Units: []*plan.Unit{template}})
		}
	}
	if text := printed(t, result, Style{}); !strings.Contains(text, "7 of the 9 roots under hack/templates do not build") {
		t.Error(text)
	}
}

func TestTheRulesPageIsCurrent(t *testing.T) {
	var out bytes.Buffer
	if err := Rules(&out, Style{Format: Markdown}); err != nil {
		t.Fatal(err)
	}
	golden(t, testenv.Repository("docs", "rules.md"), out.String())
}

func TestTheFirstScreenGoesByCluster(t *testing.T) {
	result := &check.Result{}
	add := func(severity finding.Severity, rule finding.Rule, clusters ...string) {
		found := check.Finding{Finding: finding.Finding{Rule: rule, Severity: severity, Message: fmt.Sprint("fault ", len(result.Findings), strings.Repeat(" x", 90))}}
		for _, name := range clusters {
			unit := rootAt("/repo/apps/" + name)
			unit.Cluster.Name = name
			found.Units, result.Units = append(found.Units, unit), append(result.Units, unit)
		}
		result.Findings = append(result.Findings, found)
	}
	for i, manual := range finding.Catalogue() {
		add(finding.Error, manual.Rule, "")
		add(finding.Warning, manual.Rule, fmt.Sprint("edge-", i))
	}
	add(finding.Error, finding.Invalid, "prod", "stage")
	lines := strings.Split(strings.TrimSuffix(printed(t, result, Style{Width: 100}), "\n"), "\n")
	end := slices.Index(lines, "")
	if lines[1] != "1 error in prod, stage" || !strings.HasSuffix(lines[3], "in roots of no known cluster") || end > 36 ||
		!strings.HasPrefix(lines[end+1], fmt.Sprint("error[invalid]: fault ", len(result.Findings)-1)) {
		t.Errorf("want the deployed error first, in the overview and after it:\n%s", strings.Join(lines[:40], "\n"))
	}
	if last := lines[len(lines)-1]; last != "Examined 0 objects; nothing is unchecked." {
		t.Errorf("the last line is %q", last)
	}
}
