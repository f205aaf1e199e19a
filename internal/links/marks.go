package links

import (
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// knownMarks are labels and annotations that some controller acts on, by their prefix.
var knownMarks = map[string]string{
	"argocd.argoproj.io":               "sync-wave sync-options compare-options hook hook-delete-policy secret-type manifest-generate-paths",
	"kustomize.toolkit.fluxcd.io":      "prune reconcile ssa force substitute",
	"helm.sh":                          "hook hook-weight hook-delete-policy resource-policy",
	"cert-manager.io":                  "cluster-issuer issuer issuer-kind issuer-group inject-ca-from inject-ca-from-secret",
	"external-dns.alpha.kubernetes.io": "hostname target ttl",
	"nginx.ingress.kubernetes.io":      "rewrite-target ssl-redirect force-ssl-redirect ssl-passthrough backend-protocol proxy-body-size auth-url auth-signin use-regex whitelist-source-range",
	"prometheus.io":                    "scrape port path scheme",
	"pod-security.kubernetes.io":       "enforce enforce-version audit audit-version warn warn-version",
	"storageclass.kubernetes.io":       "is-default-class",
	"ingressclass.kubernetes.io":       "is-default-class",
	"service.beta.openshift.io":        "serving-cert-secret-name inject-cabundle",
	"sidecar.istio.io":                 "inject",
	"eks.amazonaws.com":                "role-arn",
	"iam.gke.io":                       "gcp-service-account",
	"azure.workload.identity":          "client-id use",
	"kubernetes.io":                    "hostname arch os ingress.class",
	"topology.kubernetes.io":           "zone region",
}

var allMarks = sync.OnceValue(func() (keys []string) {
	for prefix, names := range knownMarks {
		for name := range strings.FieldsSeq(names) {
			keys = append(keys, prefix+"/"+name)
		}
	}
	slices.Sort(keys)
	return keys
})

var meantMarks once.Map[string, string]

// meantMark returns the known key that another is one edit away from, or "".
func meantMark(key string) string {
	if !strings.Contains(key, "/") {
		return ""
	}
	meant, _ := meantMarks.Do(key, func() (string, error) { return oneLetterFrom(key, allMarks()), nil })
	return meant
}

// oneLetterFrom returns the known word that an unknown one misses by its case or by one edit, or "".
func oneLetterFrom(word string, known []string) string {
	if slices.Contains(known, word) {
		return ""
	}
	if near, ok := manifest.Closest(word, known); ok && manifest.Slips(strings.ToLower(near), strings.ToLower(word)) <= 1 {
		return near
	}
	return ""
}

// checkMarks reports a label, an annotation or a topology key that misses a known one by a letter.
func (u *Unit) checkMarks(one *item) []finding.Finding {
	var findings []finding.Finding
	report := func(key string, at manifest.Position, beside *manifest.Node) {
		if meant := meantMark(key); meant != "" && isOwnText(at) && beside.Get(meant) == nil {
			found := one.subject().finding(finding.SilentLoss, at, key, "has the key "+key+", which nothing is known to read")
			found.Severity, found.Label, found.Fix = finding.Warning, "one letter from a known key", "did you mean "+meant+"?"
			findings = append(findings, found)
		}
	}
	template := one.template()
	holders := collect(one.Node, "metadata.labels", "metadata.annotations")
	if template != one.Node {
		holders = append(holders, collect(template, "metadata.labels", "metadata.annotations")...)
	}
	for _, marks := range append(holders, template.Get("spec", "nodeSelector")) {
		for _, mark := range marks.Fields() {
			report(mark.Key, mark.At, marks)
		}
	}
	for _, key := range collect(template, "spec.topologySpreadConstraints.*.topologyKey", "spec.affinity.*.*.*.topologyKey", "spec.affinity.*.*.*.podAffinityTerm.topologyKey") {
		report(key.Text, key.At, nil)
	}
	return findings
}
