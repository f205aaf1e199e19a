package sops

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/secret/kms"
)

// RulesName is the name of the file that holds creation rules.
const RulesName = ".sops.yaml"

// Rules is one .sops.yaml.
type Rules struct {
	Layout Layout
	// Notices are about fields that look misspelt or misplaced. Like sops, the rules ignore them.
	Notices []manifest.Note
	dir     string
	rules   []*Rule
}

// Rule is one entry of creation_rules.
type Rule struct {
	Policy
	At manifest.Position
	// Paths is the rule's path_regex, or nil if it takes every file.
	Paths *regexp.Regexp
}

// ParseRules reads a .sops.yaml, whose source is named by its absolute path.
func ParseRules(source *manifest.Source) (*Rules, error) {
	documents, err := manifest.Parse(source)
	if err != nil {
		return nil, err
	}
	rules := &Rules{dir: filepath.Dir(source.Name)}
	if len(documents) == 0 {
		return rules, nil
	}
	rules.Layout, err = readLayout(documents[0].Get("stores"))
	if err != nil {
		return nil, err
	}
	list := documents[0].Get("creation_rules")
	if !list.IsNull() && !list.Is(manifest.List) {
		return nil, manifest.Errorf(list.At, "creation_rules must be a list").WithHint(`start each rule with "- "`)
	}
	for _, node := range list.Items() {
		rule, err := readRule(node)
		if err != nil {
			return nil, err
		}
		rules.rules, rules.Notices = append(rules.rules, rule), slices.Concat(rules.Notices, misspeltFields(node), misplacedFields(node))
	}
	return rules, nil
}

// For returns the first rule that matches an absolute path, or nil.
func (r *Rules) For(path string) *Rule {
	if relative, err := filepath.Rel(r.dir, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	for _, rule := range r.rules {
		if rule.Paths == nil || rule.Paths.MatchString(filepath.ToSlash(path)) || rule.Paths.MatchString(path) {
			return rule
		}
	}
	return nil
}

func readLayout(stores *manifest.Node) (Layout, error) {
	const widest = 32
	var layout Layout
	for _, store := range stores.Fields() {
		width, set := store.Get("indent").Int()
		switch {
		case !set || width == -1:
		case width < 0 || width > widest:
			return layout, manifest.Errorf(store.Nearest("indent"), "indent must be between 0 and %d", widest)
		case store.Key == "yaml":
			layout.YAML = int(width)
		case store.Key == "json":
			layout.JSON = new(strings.Repeat(" ", int(width)))
		case store.Key == "json_binary":
			layout.Binary = new(strings.Repeat(" ", int(width)))
		}
	}
	return layout, nil
}

// keyFieldKinds gives the kind of key that each field of a rule or key group lists.
var keyFieldKinds = map[string]kms.Kind{
	"age": kms.Age, "pgp": kms.PGP, "kms": kms.AWS, "gcp_kms": kms.GCP, "hckms": kms.Huawei,
	"azure_keyvault": kms.Azure, vaultInRule: kms.Vault, vaultInGroup: kms.Vault,
}

// sops reads Vault keys from one field in a rule, and from another in a key group.
const vaultInRule, vaultInGroup = "hc_vault_transit_uri", "hc_vault"

func readRule(node *manifest.Node) (*Rule, error) {
	if !node.Is(manifest.Map) {
		return nil, manifest.Errorf(node.At, "a creation rule must be a map")
	}
	rule := &Rule{At: node.At}
	var err error
	if pattern := node.Get("path_regex"); pattern.String() != "" {
		rule.Paths, err = regexp.Compile(pattern.String())
		if err != nil {
			return nil, manifest.Errorf(pattern.At, "path_regex is not a regular expression: %v", err).WithHint(`write .*\.yaml$, not *.yaml`)
		}
	}
	rule.Scope, err = readScope(node.At, func(name string) string { return node.Get(name).String() })
	if err != nil {
		return nil, err
	}
	if _, err := rule.Scope.matcher(); err != nil {
		return nil, manifest.Errorf(node.Nearest(rule.Scope.Setting), "%v", err).WithHint("correct it: sops takes it to match nothing")
	}
	rule.MACOnlyEncrypted = node.Get("mac_only_encrypted").True()
	groups := node.Get("key_groups").Items()
	for _, group := range groups {
		rule.Groups = append(rule.Groups, readGroup(group, vaultInGroup, ""))
	}
	if len(groups) == 0 {
		rule.Groups = [][]kms.Key{readGroup(node.Without("merge"), vaultInRule, node.Get("aws_profile").String())}
	}
	threshold, _ := node.Get("shamir_threshold").Int()
	rule.Threshold = cmp.Or(int(threshold), len(groups))
	if len(groups) <= 1 {
		rule.Threshold = 1
	}
	return rule, nil
}

func misspeltFields(node *manifest.Node) (notices []manifest.Note) {
	others := []string{"path_regex", "aws_profile", "key_groups", "shamir_threshold", "mac_only_encrypted"}
	known := slices.Concat(others, scopeSettings, slices.Collect(maps.Keys(keyFieldKinds)))
	for _, field := range node.Fields() {
		if meant, near := manifest.Closest(field.Key, known); near && !slices.Contains(known, field.Key) {
			notices = append(notices, manifest.Note{At: field.At, Text: fmt.Sprintf("the field %q is ignored; did you mean %q?", field.Key, meant)})
		}
	}
	return notices
}

func misplacedFields(node *manifest.Node) (notices []manifest.Note) {
	note := func(field *manifest.Node, remedy string) {
		if field != nil {
			notices = append(notices, manifest.Note{At: field.At, Text: fmt.Sprintf("the field %q is ignored here, as it is by sops; %s", field.Key, remedy)})
		}
	}
	note(node.Get(vaultInGroup), "outside a key group, write "+vaultInRule)
	groups := node.Get("key_groups").Items()
	if len(groups) > 0 {
		note(node.Get("aws_profile"), "with key_groups, write it beside each arn")
	}
	for _, group := range groups {
		note(group.Get(vaultInRule), "in a key group, write "+vaultInGroup)
	}
	return notices
}

// RuleOfEnvironment returns the rule for the keys that sops's variables name, or nil if none is set.
func RuleOfEnvironment(getenv func(string) string) *Rule {
	var keys []kms.Key
	for _, variable := range []struct {
		name string
		kind kms.Kind
	}{
		{"SOPS_AGE_RECIPIENTS", kms.Age}, {"SOPS_PGP_FP", kms.PGP}, {"SOPS_KMS_ARN", kms.AWS},
		{"SOPS_GCP_KMS_IDS", kms.GCP}, {"SOPS_AZURE_KEYVAULT_URLS", kms.Azure}, {"SOPS_VAULT_URIS", kms.Vault},
	} {
		keys = append(keys, readRuleKeys(variable.kind, manifest.NewString(getenv(variable.name), manifest.Position{}), "")...)
	}
	if keys == nil {
		return nil
	}
	return &Rule{Policy: Policy{Groups: [][]kms.Key{keys}, Threshold: 1, Scope: defaultScope}}
}

// Usable returns an error if no file can be encrypted under the rule.
func (r *Rule) Usable() error {
	if slices.ContainsFunc(r.Groups, func(group []kms.Key) bool { return len(group) == 0 }) {
		return manifest.Errorf(r.At, "the rule, or one of its key groups, names no key").WithHint("add age, pgp, kms, gcp_kms, azure_keyvault or hc_vault_transit_uri")
	}
	if len(r.Groups) > 1 && (r.Threshold < 2 || r.Threshold > len(r.Groups)) {
		return manifest.Errorf(r.At, "shamir_threshold must be between 2 and %d", len(r.Groups)).WithHint("keys that each suffice belong in one group")
	}
	return nil
}

func readGroup(group *manifest.Node, vaultField, profile string) []kms.Key {
	var keys []kms.Key
	for _, merged := range group.Get("merge").Items() {
		keys = append(keys, readGroup(merged, vaultField, profile)...)
	}
	for _, field := range group.Fields() {
		kind, listsKeys := keyFieldKinds[field.Key]
		if !listsKeys || kind == kms.Vault && field.Key != vaultField {
			continue
		}
		entries := field.Items()
		if field.IsScalar() {
			entries = []*manifest.Node{field}
		}
		for _, entry := range entries {
			keys = append(keys, readRuleKeys(kind, entry, profile)...)
		}
	}
	return once.DropRepeatsBy(keys, kms.Key.String)
}

// readRuleKeys reads a map that describes one key, or a text that lists keys between commas.
func readRuleKeys(kind kms.Kind, entry *manifest.Node, profile string) []kms.Key {
	field := func(name string) string { return entry.Get(name).String() }
	if entry.Is(manifest.Map) {
		key := kms.Key{Kind: kind, ID: field(idFields[kind])}
		switch kind {
		case kms.Azure:
			key = kms.AzureKey(field("vaultUrl"), field("key"), field("version"))
		case kms.AWS:
			key.Role, key.Context, key.Profile = field("role"), entry.Get("context").StringMap(), cmp.Or(field("aws_profile"), profile)
		}
		return []kms.Key{key}
	}
	var keys []kms.Key
	for id := range strings.SplitSeq(entry.String(), ",") {
		key := kms.Key{Kind: kind, ID: strings.TrimSpace(id)}
		switch {
		case key.ID == "":
			continue
		case kind == kms.AWS:
			key = kms.AWSKey(key.ID)
			key.Profile = profile
		case kind == kms.PGP:
			key.ID = strings.ReplaceAll(key.ID, " ", "")
		case kind == kms.Azure || kind == kms.Vault:
			key.ID = strings.TrimSuffix(key.ID, "/")
		}
		keys = append(keys, key)
	}
	return keys
}
