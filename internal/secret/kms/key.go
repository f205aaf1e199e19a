// Package kms encrypts and decrypts short messages with a master key: an age or PGP key on this
// machine, or one held by AWS KMS, Google Cloud KMS, Azure Key Vault or Vault.
//
// A Key and bytes go in, and bytes come out. One Client serves a whole run: it loads each set of
// credentials once, puts a deadline on every remote call and retries those that may yet succeed.
// Keys are named by files, which are untrusted, so a key can choose a server only where the user's
// environment or the cloud's own domain vouches for it.
package kms

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Kind is a kind of master key, spelled as in a SOPS file.
type Kind string

// The kinds of master key. Huawei keys are kept when a file is rewritten, but cannot be called.
const (
	Age    Kind = "age"
	PGP    Kind = "pgp"
	AWS    Kind = "kms"
	GCP    Kind = "gcp_kms"
	Azure  Kind = "azure_kv"
	Vault  Kind = "hc_vault"
	Huawei Kind = "hckms"
)

// Title is the kind's name in a message.
func (k Kind) Title() string {
	switch k {
	case PGP:
		return "PGP"
	case AWS:
		return "AWS KMS"
	case GCP:
		return "GCP KMS"
	case Azure:
		return "Azure Key Vault"
	case Vault:
		return "Vault"
	case Huawei:
		return "Huawei KMS"
	default:
		return string(k)
	}
}

// Key names a master key and says how to use it.
type Key struct {
	Kind Kind
	// ID is an age recipient, a PGP fingerprint, an AWS ARN, a GCP resource name,
	// https://VAULT/keys/NAME/VERSION for Azure, or ADDRESS/v1/ENGINE/keys/NAME for Vault.
	ID string

	Role    string            // AWS: the role to assume first
	Profile string            // AWS: the profile that the file asks for
	Context map[string]string // AWS: the encryption context

	AdditionalData string // GCP: additional authenticated data
}

// String names the key with everything that decides who can use it.
func (k Key) String() string {
	text := k.Kind.Title() + " " + k.ID
	if k.Role != "" {
		text += " as role " + k.Role
	}
	if len(k.Context) > 0 {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(k.Context)) {
			pairs = append(pairs, name+"="+k.Context[name])
		}
		text += " with context " + strings.Join(pairs, ",")
	}
	return text
}

// AWSKey reads an ARN, which may be followed by "+" and the ARN of a role.
func AWSKey(arn string) Key {
	id, role, found := strings.Cut(strings.ReplaceAll(arn, " ", ""), "+arn:")
	if found {
		role = "arn:" + role
	}
	return Key{Kind: AWS, ID: id, Role: role}
}

// isName reports whether text can stand as one segment of a URL's path without changing the rest.
func isName(text string) bool {
	return text != "" && text != "." && text != ".." && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`/\?#%`, r)
	})
}

// sameServer reports whether two URLs have the same scheme, host, port and path.
func sameServer(a, b string) bool {
	canonical := func(address string) string {
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") {
			return ""
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort) + strings.TrimSuffix(u.Path, "/")
	}
	return canonical(a) != "" && canonical(a) == canonical(b)
}
