package links

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/secret"
)

// An embedding is a string that is in some language.
type embedding struct {
	field    *manifest.Node
	text     string
	language *language
	// byName is true if only its key says so.
	byName bool
}

// embeddedFields are the fields whose controller parses them.
var embeddedFields = []struct {
	kind     kind
	paths    string
	language *language
}{
	{"ArgoCD.argoproj.io", "spec.resourceCustomizations spec.resourceExclusions spec.resourceInclusions spec.oidcConfig spec.sso.dex.config spec.dex.config", yamlText},
	{"ExternalSecret.external-secrets.io", "spec.target.template.data.*", goTemplate},
	{"ClusterExternalSecret.external-secrets.io", "spec.externalSecretSpec.target.template.data.*", goTemplate},
	{"GrafanaDashboard.grafana.integreatly.org", "spec.json", jsonText},
	{"NetworkAttachmentDefinition.k8s.cni.cncf.io", "spec.config", jsonText},
	{"Certificate.cert-manager.io", "spec.duration spec.renewBefore", duration},
	{"ExternalSecret.external-secrets.io", "spec.refreshInterval", duration},
	{"PrometheusRule.monitoring.coreos.com", "spec.groups.*.rules.*.expr", promQL},
	{"PrometheusRule.monitoring.coreos.com", "spec.groups.*.rules.*.annotations.* spec.groups.*.rules.*.labels.*", alertTemplate},
	{"ImagePolicy.image.toolkit.fluxcd.io", "spec.policy.semver.range", versionRange},
	{"ImagePolicy.image.toolkit.fluxcd.io", "spec.filterTags.pattern", expression},
	{"OCIRepository.source.toolkit.fluxcd.io", "spec.ref.semver", versionRange},
	{"GitRepository.source.toolkit.fluxcd.io", "spec.ref.semver", versionRange},
}

// embeddedAnnotations go by the start of the key.
var embeddedAnnotations = map[string]*language{
	"alb.ingress.kubernetes.io/listen-ports": jsonText, "alb.ingress.kubernetes.io/actions.": jsonText, "alb.ingress.kubernetes.io/conditions.": jsonText,
	"cloud.google.com/neg": jsonText, "cloud.google.com/backend-config": jsonText, "cloud.google.com/app-protocols": jsonText,
	"image.openshift.io/triggers": jsonText, "serviceaccounts.openshift.io/oauth-redirectreference.": jsonText,
	"scheduler.alpha.kubernetes.io/defaultTolerations": jsonText, "proxy.istio.io/config": yamlText,
}

var byExtension = map[string]*language{".json": jsonText, ".dockerconfigjson": jsonText, ".yaml": yamlText, ".yml": yamlText, ".toml": tomlText, ".sh": shellText, ".py": pythonText}

func embeddingsOf(one *item) []embedding {
	var all []embedding
	for _, known := range embeddedFields {
		if known.kind == one.kind {
			for _, field := range collect(one.Node, strings.Fields(known.paths)...) {
				all = append(all, embedding{field: field, text: field.Text, language: known.language})
			}
		}
	}
	for _, field := range slices.Concat(one.Get("metadata", "annotations").Fields(), one.template().Get("metadata", "annotations").Fields()) {
		for start, spoken := range embeddedAnnotations {
			if field.Key == start || strings.HasSuffix(start, ".") && strings.HasPrefix(field.Key, start) {
				all = append(all, embedding{field: field, text: field.Text, language: spoken})
			}
		}
	}
	if one.kind == definition {
		return all
	}
	one.Find(func(node *manifest.Node) bool {
		all = append(all, scriptsIn(node, strings.HasSuffix(one.id.Group, "tekton.dev"))...)
		if spoken := byExtension[path.Ext(node.Key)]; spoken != nil && node.Is(manifest.String) && !strings.Contains(node.Key, "/") {
			all = append(all, fileIn(node, one, spoken)...)
		}
		return false
	})
	return all
}

// fileIn returns the value of a key that is named like a file, where that is the file's content and no template.
func fileIn(field *manifest.Node, one *item, spoken *language) []embedding {
	text := field.Text
	isIn := func(section string) bool { return one.Get(section, field.Key) == field }
	switch {
	case one.kind == secretKind && isIn("data"):
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil
		}
		text = string(decoded)
	case one.kind == "SealedSecret.bitnami.com" || isIn("binaryData") || !one.kind.holdsData() && !strings.Contains(strings.TrimSpace(text), "\n"):
		return nil
	}
	if slices.ContainsFunc([]string{"{{", "{%", "<%", "ENC["}, func(mark string) bool { return strings.Contains(text, mark) }) {
		return nil
	}
	return []embedding{{field: field, text: text, language: spoken, byName: true}}
}

// scriptsIn returns the script of a container or a Tekton step, if the node is one.
func scriptsIn(node *manifest.Node, isTekton bool) []embedding {
	if script := node.Get("script"); script.Is(manifest.String) && isTekton {
		spoken := shellText
		if first, _, _ := strings.Cut(strings.TrimSpace(script.Text), "\n"); strings.HasPrefix(first, "#!") {
			words := strings.Fields(first[2:])
			spoken = interpreter(slices.DeleteFunc(words, func(word string) bool { return path.Base(word) == "env" }))
		}
		return []embedding{{field: script, text: script.Text, language: spoken}}
	}
	if !node.Get("command").Is(manifest.List) || node.Get("command").IsEmpty() {
		return nil
	}
	words := slices.Concat(node.Get("command").Items(), node.Get("args").Items())
	spoken := interpreter([]string{words[0].Text})
	for i := 1; i+1 < len(words) && strings.HasPrefix(words[i].Text, "-") && !strings.HasPrefix(words[i].Text, "--"); i++ {
		if strings.Contains(words[i].Text, "c") && !strings.HasPrefix(words[i+1].Text, "-") {
			// The kubelet makes one $ of two.
			return []embedding{{field: words[i+1], text: strings.ReplaceAll(words[i+1].Text, "$$", "$"), language: spoken}}
		}
	}
	return nil
}

// interpreter returns the language of a command line's program, or nil.
func interpreter(words []string) *language {
	if len(words) == 0 {
		return nil
	}
	switch program := path.Base(words[0]); {
	case slices.Contains([]string{"sh", "bash", "ash", "dash"}, program):
		return shellText
	case strings.HasPrefix(program, "python"):
		return pythonText
	}
	return nil
}

// checkEmbedded reports the strings of an object that do not parse in their language.
func (u *Unit) checkEmbedded(one *item) []finding.Finding {
	var findings []finding.Finding
	for _, e := range embeddingsOf(one) {
		isTemplate := e.language != goTemplate && strings.Contains(e.text, "{{") && (e.language == shellText || e.language == pythonText) && !strings.Contains(e.text, "{{.")
		if e.language == nil || !e.field.Is(manifest.String) || isTemplate || secret.IsMasked(e.field.Text) || secret.IsMasked(e.text) || one.Get("sops") != nil || placeholder.HasUnknown(e.text) && e.language != shellText {
			continue
		}
		fault := e.language.parse(e.text)
		if fault == nil || !fault.lenient && u.isReadAsValues(one, e.field.Key) {
			continue
		}
		name := e.field.Key
		if name == "" {
			name = "script"
		}
		found := one.subject().finding(finding.EmbeddedInvalid, e.field.At, name, "will not work: its "+name+" is not valid "+e.language.name)
		found.Label, found.Fix = fault.describe(one.kind == secretKind), "correct the text"
		if file := e.field.IncludedFile(); file != nil {
			found.At, found.Label, found.Because = file.At(fault.line, 1), fault.cause, []manifest.Note{note(e.field.At, "this reads the file")}
		}
		if e.byName {
			found = found.Doubted(remark("only its name says what it is, and its reader may be more lenient"))
		} else if fault.lenient {
			found = found.Doubted(remark("some readers take the last of the two"))
		}
		findings = append(findings, found)
	}
	return findings
}

// isReadAsValues reports whether a HelmRelease of the unit takes its values from a key, and so tells of their faults itself.
func (u *Unit) isReadAsValues(one *item, key string) bool {
	return one.kind == configMap && slices.ContainsFunc(u.own.used.find(one.id), func(r *row) bool { return r.key == key })
}
