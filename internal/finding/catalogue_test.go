package finding

import (
	"slices"
	"testing"
)

func rulesOf(manuals []Manual) []Rule {
	var rules []Rule
	for _, manual := range manuals {
		rules = append(rules, manual.Rule)
	}
	return rules
}

func TestEverySymptomLeadsBackToItsRule(t *testing.T) {
	for _, manual := range Catalogue() {
		if manual.Summary == "" || manual.Cause == "" || manual.Remedy == "" {
			t.Errorf("the page of %s is incomplete", manual.Rule)
		}
		for _, symptom := range manual.Symptoms {
			if got := rulesOf(Explaining(symptom)); !slices.Contains(got, manual.Rule) {
				t.Errorf("%q is explained by %v, want %s", symptom, got, manual.Rule)
			}
		}
	}
}

func TestExplaining(t *testing.T) {
	for message, want := range map[string][]Rule{
		"(13)Permission denied: AH00072: make_sock: could not bind to address [::]:80":    {PortDenied},
		"Error: listen EACCES: permission denied 0.0.0.0:80":                              {PortDenied},
		"Error: container has runAsNonRoot and\n   image will run\n as root (pod: \"a\")": {RootForbidden},
		`OCI runtime create failed: exec: \"/run.sh\": permission denied: unknown`:        {ExecDenied},
		"Error: EACCES: permission denied, mkdir '/.npm'":                                 {WriteDenied},
		"open /data/state: permission denied":                                             {WriteDenied, ReadDenied},
		"chown: /data: Read-only file system":                                             {ReadOnlyFilesystem},
		"connection refused":                                                              nil,
	} {
		if got := rulesOf(Explaining(message)); !slices.Equal(got, want) {
			t.Errorf("%q is explained by %v, want %v", message, got, want)
		}
	}
}
