package finding

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"landfall/internal/manifest"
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
		"(13)Permission denied: AH00072: make_sock: could not bind to address [::]:80":                                                 {PortDenied},
		"Error: listen EACCES: permission denied 0.0.0.0:80":                                                                           {PortDenied},
		"Error: container has runAsNonRoot and\n   image will run\n as root (pod: \"a\")":                                              {RootForbidden},
		`OCI runtime create failed: exec: \"/run.sh\": permission denied: unknown`:                                                     {ExecDenied},
		"Error: EACCES: permission denied, mkdir '/.npm'":                                                                              {WriteDenied},
		"open /data/state: permission denied":                                                                                          {WriteDenied, ReadDenied},
		"chown: /data: Read-only file system":                                                                                          {ReadOnlyFilesystem},
		"creating the pool\nlisten tcp :80: bind: permission denied":                                                                   {PortDenied},
		"su-exec: setgroups: Operation not permitted":                                                                                  {CapabilityMissing},
		"iptables: Could not fetch rule set: Permission denied (you must be root)":                                                     {CapabilityMissing},
		"System.Net.Sockets.SocketException (13): Permission denied":                                                                   {PortDenied},
		"Access to the path '/app/keys' is denied.":                                                                                    {WriteDenied, ReadDenied},
		"GKE Warden rejected the request":                                                                                              {Refused},
		`no matches for kind "Kafka" in version "kafka.strimzi.io/v1beta2"`:                                                            {NotServed},
		`The Deployment "web" is invalid: spec.selector: Invalid value: {}: field is immutable`:                                        {Immutable},
		`The Cache "main" is invalid: spec.ports[1].port: Required value`:                                                              {Invalid},
		"failed to create patch: map: map[] does not contain declared merge key: name":                                                 {Invalid},
		`ValidationError(Deployment.spec): unknown field "replica" in io.k8s.api.apps.v1.DeploymentSpec`:                               {UnknownField},
		`ValidationError(Deployment.spec): missing required field "selector" in io.k8s.api.apps.v1.DeploymentSpec`:                     {Invalid},
		`template: web/templates/a.yaml:3:8: executing "web/templates/a.yaml" at <.Values.a.b>: nil pointer evaluating interface {}.b`: {BuildFailed},
		"connection refused": nil,
	} {
		if got := rulesOf(Explaining(message)); !slices.Equal(got, want) {
			t.Errorf("%q is explained by %v, want %v", message, got, want)
		}
	}
}

func TestEveryRuleHasAPage(t *testing.T) {
	source, err := os.ReadFile("finding.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for _, match := range regexp.MustCompile(`Rule = "(.+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, string(match[1]))
	}
	if listed := RuleNames(); !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(declared))) {
		t.Errorf("the catalogue has %v, and the constants are %v", listed, declared)
	}
}

func TestEveryExampleIsYAML(t *testing.T) {
	for _, manual := range Catalogue() {
		if _, err := manifest.Parse(manifest.NewSource(string(manual.Rule), []byte(manual.Example))); err != nil {
			t.Error(err)
		}
	}
}
