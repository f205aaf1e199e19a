package sops

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

const (
	metadataKey = "sops"
	// formatVersion is the release of sops whose format is written.
	formatVersion = "3.13.1"
)

// keyKinds is the order in which sops reads a group's keys.
var keyKinds = []kms.Kind{kms.AWS, kms.GCP, kms.Huawei, kms.Azure, kms.Vault, kms.PGP, kms.Age}

// idFields name the field that identifies a key, for the kinds that need only one.
var idFields = map[kms.Kind]string{kms.Age: "recipient", kms.PGP: "fp", kms.AWS: "arn", kms.GCP: "resource_id", kms.Huawei: "key_id"}

// Policy says who can read a file and what in it is encrypted.
type Policy struct {
	// Groups hold master keys. Any key of a group yields that group's share of the data key.
	Groups [][]kms.Key
	// Threshold is the number of groups that a reader needs.
	Threshold        int
	Scope            Scope
	MACOnlyEncrypted bool
}

// For returns the policy as it applies to a format. A binary file's one value is always encrypted.
func (p Policy) For(format Format) Policy {
	if format == Binary {
		p.Scope, p.MACOnlyEncrypted = defaultScope, false
	}
	return p
}

// metadata is the sops section of a file.
type metadata struct {
	Policy
	shares       [][]share // parallel to Groups
	mac          string
	lastModified time.Time
	at           manifest.Position
}

// share is a group's part of the data key, encrypted with one master key.
type share struct{ ciphertext, createdAt string }

func damaged(at manifest.Position, format string, args ...any) error {
	return manifest.Errorf(at, format, args...).WithHint("the file was cut short, merged or edited by hand; restore it from version control")
}

func readMetadata(section *item) (*metadata, error) {
	m := &metadata{mac: section.get("mac").text(), at: section.at}
	var err error
	m.lastModified, err = time.Parse(time.RFC3339, section.get("lastmodified").text())
	if err != nil || !strings.HasSuffix(m.mac, ",type:str]") {
		return nil, damaged(m.at, "the SOPS metadata lacks a whole mac and lastmodified")
	}
	m.Scope, err = readScope(m.at, func(name string) string { return section.get(name).text() })
	if err != nil {
		return nil, err
	}
	m.MACOnlyEncrypted, _ = strconv.ParseBool(section.get("mac_only_encrypted").text())
	m.addGroup(section)
	if len(m.Groups) == 0 {
		for _, group := range section.get("key_groups").values() {
			m.addGroup(group)
		}
	}
	if len(m.Groups) == 0 {
		return nil, damaged(m.at, "the SOPS metadata names no key")
	}
	if section.get("version").text() == "" { // it is written last
		return nil, damaged(m.at, "the SOPS metadata lacks its version")
	}
	m.Threshold, _ = strconv.Atoi(section.get("shamir_threshold").text())
	if m.Threshold <= 0 || len(m.Groups) == 1 {
		m.Threshold = len(m.Groups)
	}
	return m, nil
}

func (m *metadata) addGroup(group *item) {
	var keys []kms.Key
	var shares []share
	for _, kind := range keyKinds {
		for _, entry := range group.get(string(kind)).values() {
			keys = append(keys, readKey(kind, entry))
			shares = append(shares, share{ciphertext: entry.get("enc").text(), createdAt: entry.get("created_at").text()})
		}
	}
	if keys != nil {
		m.Groups, m.shares = append(m.Groups, keys), append(m.shares, shares)
	}
}

func readKey(kind kms.Kind, entry *item) kms.Key {
	field := func(name string) string { return entry.get(name).text() }
	switch kind {
	case kms.Vault:
		return kms.VaultKey(field("vault_address"), field("engine_path"), field("key_name"))
	case kms.Azure:
		return kms.AzureKey(field("vault_url"), field("name"), field("version"))
	}
	key := kms.Key{Kind: kind, ID: field(idFields[kind]), Role: field("role"), Profile: field("aws_profile")}
	for _, pair := range entry.get("context").values() {
		if key.Context == nil {
			key.Context = map[string]string{}
		}
		key.Context[pair.key] = pair.text()
	}
	return key
}

// section returns the metadata as sops writes it.
func (m *metadata) section(format Format) *item {
	fields := map[string]any{"lastmodified": m.lastModified.Format(time.RFC3339), "mac": m.mac, "version": formatVersion}
	if format != Binary || m.Scope != defaultScope {
		fields[m.Scope.Setting] = m.Scope.Pattern
	}
	if m.MACOnlyEncrypted {
		fields["mac_only_encrypted"] = true
	}
	if len(m.Groups) == 1 {
		maps.Copy(fields, m.groupFields(0))
		return sortedItem(metadataKey, fields)
	}
	var groups []any
	for i := range m.Groups {
		groups = append(groups, m.groupFields(i))
	}
	fields["key_groups"], fields["shamir_threshold"] = groups, m.Threshold
	return sortedItem(metadataKey, fields)
}

func (m *metadata) groupFields(group int) map[string]any {
	fields := map[string]any{}
	for i, key := range m.Groups[group] {
		entries, _ := fields[string(key.Kind)].([]any)
		fields[string(key.Kind)] = append(entries, keyFields(key, m.shares[group][i]))
	}
	return fields
}

func keyFields(key kms.Key, share share) map[string]any {
	fields := map[string]any{"enc": share.ciphertext}
	if key.Kind != kms.Age {
		fields["created_at"] = share.createdAt
	}
	switch key.Kind {
	case kms.Vault:
		fields["vault_address"], fields["engine_path"], fields["key_name"] = key.VaultParts()
	case kms.Azure:
		fields["vault_url"], fields["name"], fields["version"] = key.AzureParts()
	case kms.AWS:
		fields["arn"], fields["aws_profile"] = key.ID, key.Profile
	default:
		fields[idFields[key.Kind]] = key.ID
	}
	if key.Role != "" {
		fields["role"] = key.Role
	}
	if len(key.Context) > 0 {
		context := map[string]any{}
		for name, value := range key.Context {
			context[name] = value
		}
		fields["context"] = context
	}
	return fields
}

func sortedItem(key string, value any) *item {
	it := &item{key: key}
	switch value := value.(type) {
	case map[string]any:
		it.kind = mapItem
		for _, name := range slices.Sorted(maps.Keys(value)) {
			it.add(sortedItem(name, value[name]))
		}
	case []any:
		it.kind = listItem
		for _, element := range value {
			it.add(sortedItem("", element))
		}
	default:
		it.value = value
	}
	return it
}

// takeMetadata removes the sops section from a document and returns it, or nil.
func takeMetadata(document *item, format Format) *item {
	var taken []*item
	document.children = slices.DeleteFunc(document.children, func(field *item) bool {
		reserved := isReserved(field, format)
		if reserved {
			taken = append(taken, field)
		}
		return reserved
	})
	switch {
	case taken == nil:
		return nil
	case format == Dotenv:
		return unflatten(taken, dotenvPrefix)
	case format == INI:
		section := unflatten(taken[0].values(), "")
		section.at = taken[0].at
		return section
	default:
		return taken[0]
	}
}

func isReserved(field *item, format Format) bool {
	if format == Dotenv {
		return strings.HasPrefix(field.key, dotenvPrefix)
	}
	return field.key == metadataKey
}

// withMetadata undoes takeMetadata, on a copy.
func withMetadata(document, section *item, format Format) *item {
	added := []*item{section}
	switch format {
	case Dotenv:
		added = flattenFields(section, dotenvPrefix)
	case INI:
		added = []*item{{key: metadataKey, kind: mapItem, children: flattenFields(section, "")}}
	}
	return &item{kind: mapItem, children: slices.Concat(document.children, added)}
}
