package kmstest

import (
	"os"
	"strings"
	"testing"

	"filippo.io/age"
)

// Names of keys that the server holds.
const (
	GCPKey = "projects/demo-project/locations/global/keyRings/demo/cryptoKeys/demo"
	AWSKey = "arn:aws:kms:eu-west-1:123456789012:key/demo"
)

// Isolate gives a test an environment without the user's keys, credentials and endpoints, and
// returns its empty home folder.
func Isolate(t *testing.T) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "CLOUDSDK_", "GOOGLE_", "GNUPG", "SOPS_", "VAULT_", "XDG_CONFIG_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "") // so that it is restored
				_ = os.Unsetenv(name)
			}
		}
	}
	home := t.TempDir()
	Setenv(t, "HOME="+home, "AWS_EC2_METADATA_DISABLED=true", "SOPS_DISABLE_VERSION_CHECK=1")
	return home
}

// Setenv sets NAME=value pairs for the rest of a test.
func Setenv(t *testing.T, pairs ...string) {
	t.Helper()
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Serve starts a server for a test, in an isolated environment that points at it.
func Serve(t *testing.T) *Server {
	t.Helper()
	Isolate(t)
	server := Start()
	t.Cleanup(server.Close)
	Setenv(t, server.Env()...)
	return server
}

// AgeKey returns a new age recipient and its identity.
func AgeKey(t testing.TB) (recipient, identity string) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key.Recipient().String(), key.String()
}
