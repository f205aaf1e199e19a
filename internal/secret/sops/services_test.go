package sops

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"landfall/internal/secret/kmstest"
	"landfall/internal/testenv"
)

// everyFormat passes one sample of each format both ways. The formats differ in how they store keys.
func everyFormat(t *testing.T, rule string) {
	t.Helper()
	for _, name := range []string{"secret.yaml", "data.json", "app.env", "config.ini", "keystore.p12"} {
		bothWays(t, name, samples[name], rule)
	}
}

// startServer runs a program that listens on the loopback port in its arguments, and returns its URL.
func startServer(t *testing.T, tool string, args ...string) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := listener.Addr().String()
	_ = listener.Close()
	_, port, _ := net.SplitHostPort(address)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "PORT", port)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			_ = connection.Close()
			return "http://" + address
		}
	}
	t.Fatalf("%s did not start", tool)
	return ""
}

func post(t *testing.T, url, body string, header http.Header) (int, string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))(t)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func TestPGP(t *testing.T) {
	gpg := testenv.Tool(t, "gpg")
	home := filepath.Join(kmstest.Isolate(t), ".gnupg")
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run() })
	output(t, exec.Command(gpg, "--batch", "--passphrase", "", "--quick-generate-key", "test", "future-default", "default"))
	fingerprint := regexp.MustCompile(`[0-9A-F]{40}`).FindString(output(t, exec.Command(gpg, "--with-colons", "--list-keys")))
	everyFormat(t, "pgp: '"+fingerprint+"'")

	stored := sealText(t, "a.yaml", secretYAML, "pgp: '"+fingerprint+"'")
	output(t, exec.Command(gpg, "--batch", "--yes", "--delete-secret-keys", fingerprint))
	if _, err := openText(t, "a.yaml", stored); !strings.Contains(explain(err), "PGP "+fingerprint+": gpg: decryption failed") {
		t.Errorf("without the key: %s", explain(err))
	}
}

func TestAgeWithAnSSHKey(t *testing.T) {
	key := filepath.Join(kmstest.Isolate(t), "id")
	output(t, exec.Command(testenv.Tool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key))
	t.Setenv("SOPS_AGE_SSH_PRIVATE_KEY_FILE", key)
	bothWays(t, "a.yaml", secretYAML, "age: "+strings.TrimSpace(string(must(os.ReadFile(key+".pub"))(t))))
}

func TestAWSKMSWithMoto(t *testing.T) {
	kmstest.Isolate(t)
	url := startServer(t, "moto_server", "-H", "127.0.0.1", "-p", "PORT")
	kmstest.Setenv(t, "AWS_ENDPOINT_URL="+url, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test")
	_, created := post(t, url, "{}", http.Header{
		"X-Amz-Target": {"TrentService.CreateKey"}, "Content-Type": {"application/x-amz-json-1.1"},
		"Authorization": {"AWS4-HMAC-SHA256 Credential=test/20250101/eu-west-1/kms/aws4_request, SignedHeaders=host, Signature=0"},
	})
	arn := regexp.MustCompile(`arn:aws:kms:[^"]+`).FindString(created)
	const role = "arn:aws:iam::123456789012:role/reader"
	everyFormat(t, "kms: "+arn+"+"+role)
	withContext := fmt.Sprintf("key_groups: [{kms: [{arn: '%s', role: '%s', context: {app: db}}]}]", arn, role)
	bothWays(t, "a.yaml", secretYAML, withContext)
	// sops 3.13.1 cannot write a context into a dotenv file, but it can read one.
	if got := runSOPS(t, "decrypt", "a.env", sealText(t, "a.env", "A=1\n", withContext), withContext); got != "A=1\n" {
		t.Errorf("got %q", got)
	}
}

func TestGCPKMS(t *testing.T) {
	kmstest.Serve(t)
	everyFormat(t, "gcp_kms: "+kmstest.GCPKey)
}

func TestVault(t *testing.T) {
	kmstest.Isolate(t)
	url := startServer(t, "vault", "server", "-dev", "-dev-root-token-id=root", "-dev-no-store-token", "-dev-listen-address=127.0.0.1:PORT")
	kmstest.Setenv(t, "VAULT_ADDR="+url, "VAULT_TOKEN=root")
	token := http.Header{"X-Vault-Token": {"root"}}
	for range 600 { // it listens before it is unsealed
		if status, _ := post(t, url+"/v1/sys/mounts/transit", `{"type": "transit"}`, token); status < http.StatusMultipleChoices {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	post(t, url+"/v1/transit/keys/demo", "{}", token)
	rule := "hc_vault_transit_uri: " + url + "/v1/transit/keys/demo"
	everyFormat(t, rule)

	stored := sealText(t, "a.yaml", secretYAML, rule)
	t.Setenv("VAULT_TOKEN", "wrong")
	if _, err := openText(t, "a.yaml", stored); !strings.Contains(explain(err), "with the token in VAULT_TOKEN: status 403") {
		t.Errorf("with a wrong token: %s", explain(err))
	}
}

// keyVault stands in for Azure Key Vault, and for the endpoint that gives a managed identity its token.
type keyVault struct{ key *rsa.PrivateKey }

func (v keyVault) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Alg, Value string }
	_ = json.NewDecoder(r.Body).Decode(&request)
	value, _ := base64.RawURLEncoding.DecodeString(request.Value)
	switch {
	case r.URL.Path == "/token":
		fmt.Fprintf(w, `{"access_token": "t", "expires_on": "%d"}`, time.Now().Add(time.Hour).Unix())
		return
	case r.Header.Get("Authorization") != "Bearer t":
		// The SDK wants the resource to be the vault's host less its first label.
		_, domain, _ := strings.Cut(r.Host, ".")
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://%s/tenant", resource="https://%s"`, r.Host, domain))
		w.WriteHeader(http.StatusUnauthorized)
		return
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"key": {"kid": "https://%s/keys/demo/v7"}}`, r.Host)
		return
	case request.Alg == "RSA-OAEP-256" && r.URL.Path == "/keys/demo/v7/encrypt":
		value, _ = rsa.EncryptOAEP(sha256.New(), rand.Reader, &v.key.PublicKey, value, nil)
	case request.Alg == "RSA-OAEP-256" && r.URL.Path == "/keys/demo/v7/decrypt":
		value, _ = rsa.DecryptOAEP(sha256.New(), nil, v.key, value, nil)
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
	fmt.Fprintf(w, `{"value": "%s"}`, base64.RawURLEncoding.EncodeToString(value))
}

func TestAzureKeyVault(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is read only on Linux")
	}
	certificate := filepath.Join(kmstest.Isolate(t), "ca.pem")
	server := httptest.NewTLSServer(keyVault{must(rsa.GenerateKey(rand.Reader, 2048))(t)})
	defer server.Close()
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	kmstest.Setenv(t, "SSL_CERT_FILE="+certificate, "AZURE_KEYVAULT_URL="+server.URL,
		"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential", "IDENTITY_ENDPOINT="+server.URL+"/token", "IDENTITY_HEADER=x")
	everyFormat(t, "azure_keyvault: "+server.URL+"/keys/demo")
}

func TestKeyGroups(t *testing.T) {
	server := kmstest.Serve(t)
	recipient, identity := kmstest.AgeKey(t)
	t.Setenv("SOPS_AGE_KEY", identity)
	groups := fmt.Sprintf("key_groups: [{kms: [{arn: '%s'}]}, {merge: [{gcp_kms: [{resource_id: %s}]}]}, {age: [%s]}]", kmstest.AWSKey, kmstest.GCPKey, recipient)
	twoOfThree, all := sealText(t, "a.yaml", secretYAML, groups+"\nshamir_threshold: 2"), sealText(t, "a.yaml", secretYAML, groups)

	before := server.Calls()
	decryptText(t, "a.yaml", twoOfThree)
	if server.Calls() != before+1 {
		t.Errorf("%d calls, but the age key leaves one to make", server.Calls()-before)
	}
	t.Run("both ways", func(t *testing.T) { everyFormat(t, groups+"\nshamir_threshold: 2") })

	t.Setenv("SOPS_AGE_KEY", "")
	if got := decryptText(t, "a.yaml", twoOfThree); got != secretYAML {
		t.Errorf("got %s", got)
	}
	_, err := openText(t, "a.yaml", all)
	for _, want := range []string{"needs 3 of its 3 key groups, and 2 could be used", "group 3, age " + recipient + ": no identity"} {
		if !strings.Contains(explain(err), want) {
			t.Errorf("got %s\nwant %s", explain(err), want)
		}
	}
}

func TestRekeyFollowsTheRulesAWSProfile(t *testing.T) {
	kmstest.Serve(t)
	rule := "kms: " + kmstest.AWSKey
	opened, wanted := must(openText(t, "a.yaml", sealText(t, "a.yaml", secretYAML, rule+"\naws_profile: laptop")))(t), policyOf(t, rule)
	if drift := opened.metadata.DriftFrom(wanted, YAML); len(drift.Changes) != 1 || drift.Revokes {
		t.Errorf("got %+v", drift)
	}
	if stored := must(opened.Rekey(t.Context(), userKeys(), wanted, false, Layout{}))(t); strings.Contains(string(stored), "laptop") {
		t.Errorf("the profile is still in\n%s", stored)
	}
}
