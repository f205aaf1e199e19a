package sops

import (
	"fmt"
	"strings"
	"testing"

	"landfall/internal/manifest"
)

// The places are those of sops's config.go.
func TestFieldsCountOnlyWhereSOPSReadsThem(t *testing.T) {
	const vault, arn = "https://vault.example/v1/transit/keys/a", "arn:aws:kms:eu-west-1:1:key/a"
	for rule, want := range map[string]string{
		"kms: " + arn + "\naws_profile: prod":                                "1 keys, profile prod, 0 notices",
		"key_groups: [{kms: [{arn: '" + arn + "', aws_profile: prod}]}]":     "1 keys, profile prod, 0 notices",
		"key_groups: [{kms: [{arn: '" + arn + "'}]}]\naws_profile: prod":     "1 keys, profile , 1 notices",
		"pgp: AB\nhc_vault_transit_uri: " + vault:                            "2 keys, profile , 0 notices",
		"pgp: AB\nhc_vault: " + vault:                                        "1 keys, profile , 1 notices",
		"key_groups: [{pgp: [AB], hc_vault: ['" + vault + "']}]":             "2 keys, profile , 0 notices",
		"key_groups: [{pgp: [AB], hc_vault_transit_uri: ['" + vault + "']}]": "1 keys, profile , 1 notices",
	} {
		rules := must(ParseRules(manifest.NewSource("/.sops.yaml", []byte(rulesOf(rule)))))(t)
		keys := rules.For("/file").Groups[0]
		if got := fmt.Sprintf("%d keys, profile %s, %d notices", len(keys), keys[0].Profile, len(rules.Notices)); got != want {
			t.Errorf("%s: got %s, want %s", strings.ReplaceAll(rule, "\n", "; "), got, want)
		}
	}
}
