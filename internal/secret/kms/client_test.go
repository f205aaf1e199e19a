package kms_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"landfall/internal/secret/kms"
	"landfall/internal/secret/kmstest"

	"filippo.io/age"
)

var (
	gcpKey = kms.Key{Kind: kms.GCP, ID: kmstest.GCPKey}
	awsKey = kms.AWSKey(kmstest.AWSKey)
)

func client(options kms.Options) *kms.Client {
	options.Getenv = os.Getenv
	return kms.New(options)
}

func roundTrip(t *testing.T, c *kms.Client, key kms.Key) error {
	t.Helper()
	ciphertext, err := c.Encrypt(t.Context(), key, []byte("message"))
	if err != nil {
		return err
	}
	plaintext, err := c.Decrypt(t.Context(), key, ciphertext)
	if err == nil && string(plaintext) != "message" {
		t.Errorf("got %q back", plaintext)
	}
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func throttle(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Amz-Target") != "" {
		http.Error(w, `{"__type": "ThrottlingException", "message": "Rate exceeded"}`, http.StatusBadRequest)
	} else {
		http.Error(w, `{"error": {"status": "RESOURCE_EXHAUSTED", "message": "Rate exceeded"}}`, http.StatusTooManyRequests)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	server := kmstest.Serve(t)
	for name, fault := range map[string]http.HandlerFunc{
		"throttled":   throttle,
		"unavailable": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusServiceUnavailable) },
		"dropped":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"empty":       func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"cut mid-reply": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"plain`)
		},
	} {
		server.Inject(func(w http.ResponseWriter, r *http.Request, call int) bool {
			if call%2 == 1 {
				fault(w, r)
			}
			return call%2 == 1
		})
		for _, key := range []kms.Key{gcpKey, awsKey} {
			if err := roundTrip(t, client(kms.Options{}), key); err != nil {
				t.Errorf("%s, %s: %v", name, key, err)
			}
		}
	}
}

func TestLastingFaultsEndWithinOneDeadline(t *testing.T) {
	server := kmstest.Serve(t)
	for want, fault := range map[string]http.HandlerFunc{
		"Rate exceeded": throttle,
		"no answer within 400ms": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = new(bytes.Buffer).ReadFrom(r.Body)
			<-r.Context().Done()
		},
	} {
		server.Inject(func(w http.ResponseWriter, r *http.Request, _ int) bool { fault(w, r); return true })
		for _, key := range []kms.Key{gcpKey, awsKey} {
			c, before := client(kms.Options{Timeout: 400 * time.Millisecond}), server.Calls()
			const files = 1000
			var group sync.WaitGroup
			var explained atomic.Int64
			for range files {
				group.Go(func() {
					if _, err := c.Decrypt(t.Context(), key, []byte("x")); err == nil {
						t.Error("a failing service gave a plaintext")
					} else if strings.Contains(err.Error(), want) {
						explained.Add(1)
					}
				})
			}
			group.Wait()
			if explained.Load() == 0 || server.Calls()-before >= files {
				t.Errorf("%s: %d errors say %q, after %d calls", key, explained.Load(), want, server.Calls()-before)
			}
		}
	}
}

func TestARefusalIsNotRetriedAndNamesTheCredentials(t *testing.T) {
	server := kmstest.Serve(t)
	c := client(kms.Options{})
	wantError(t, roundTrip(t, c, kms.Key{Kind: kms.GCP, ID: kmstest.GCPKey + "-forbidden"}), "the token in GOOGLE_OAUTH_ACCESS_TOKEN", "PERMISSION_DENIED")
	wantError(t, roundTrip(t, c, kms.AWSKey(kmstest.AWSKey+"-forbidden")), "access key …test from the default chain (AWS_ACCESS_KEY_ID)", "AccessDeniedException")
	wantError(t, roundTrip(t, client(kms.Options{Offline: true}), gcpKey), "--offline")
	if server.Calls() != 2 {
		t.Errorf("%d calls, want 2", server.Calls())
	}
}

func TestGCPChecksumsAreVerified(t *testing.T) {
	server, honest := kmstest.Serve(t), kmstest.Start()
	defer honest.Close()
	for _, field := range []string{`"plaintext":"b`, `"ciphertextCrc32c":"\d`, `"verifiedPlaintextCrc32c`, `"verifiedAdditional`, `"name":"p`} {
		server.Inject(func(w http.ResponseWriter, r *http.Request, _ int) bool {
			reply := httptest.NewRecorder()
			honest.ServeHTTP(reply, r)
			fmt.Fprint(w, regexp.MustCompile(field).ReplaceAllStringFunc(reply.Body.String(), func(found string) string {
				last := len(found) - 1
				return found[:last] + string(found[last]^1)
			}))
			return true
		})
		if err := roundTrip(t, client(kms.Options{Timeout: 120 * time.Millisecond}), gcpKey); err == nil {
			t.Errorf("a reply with a corrupt %s was accepted", field)
		}
	}
}

func TestGoogleTokenFromTheMetadataServer(t *testing.T) {
	kmstest.Serve(t)
	kmstest.Setenv(t, "GOOGLE_OAUTH_ACCESS_TOKEN=", "CLOUDSDK_AUTH_ACCESS_TOKEN=")
	if err := roundTrip(t, client(kms.Options{}), gcpKey); err != nil {
		t.Error(err)
	}
}

func TestAWSProfiles(t *testing.T) {
	server := kmstest.Serve(t)
	writeFile(t, filepath.Join(os.Getenv("HOME"), ".aws", "credentials"),
		"[team]\naws_access_key_id = TEAM\naws_secret_access_key = x\n[mine]\naws_access_key_id = MINE\naws_secret_access_key = x\n")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(os.Getenv("HOME"), ".aws", "credentials"))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(os.Getenv("HOME"), ".aws", "config"))
	var signer atomic.Value
	server.Inject(func(_ http.ResponseWriter, r *http.Request, _ int) bool {
		signer.Store(regexp.MustCompile(`Credential=(\w+)`).FindStringSubmatch(r.Header.Get("Authorization"))[1])
		return false
	})
	for _, c := range []struct {
		flag, inFile, want string
		notices            int
	}{
		{"", "", "kmstest", 0}, {"", "team", "TEAM", 0}, {"mine", "team", "MINE", 0}, {"mine", "absent", "MINE", 0}, {"", "absent", "kmstest", 1},
	} {
		notices, key := 0, awsKey
		key.Profile = c.inFile
		err := roundTrip(t, client(kms.Options{AWSProfile: c.flag, Notice: func(string) { notices++ }}), key)
		if err != nil || signer.Load() != c.want || notices != c.notices {
			t.Errorf("%+v: signed by %v, with %d notices: %v", c, signer.Load(), notices, err)
		}
	}
	wantError(t, roundTrip(t, client(kms.Options{AWSProfile: "absent"}), awsKey), `profile "absent" (--aws-profile)`)
	kmstest.Setenv(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	wantError(t, roundTrip(t, client(kms.Options{}), awsKey), "no credentials from the default chain")
}

func TestAFileCannotChooseWhoGetsAToken(t *testing.T) {
	trusted, stranger := kmstest.Serve(t), kmstest.Start()
	defer stranger.Close()
	kmstest.Setenv(t, "VAULT_TOKEN=token", "VAULT_ADDR="+trusted.URL, "AZURE_KEYVAULT_URL="+trusted.URL)
	strangerHost := strings.TrimPrefix(stranger.URL, "http://")
	for _, key := range []kms.Key{
		kms.VaultKey(stranger.URL, "transit", "k"),
		kms.VaultKey(trusted.URL+"@"+strangerHost, "transit", "k"),
		kms.VaultKey(trusted.URL, "transit", "../../sys/seal"),
		kms.VaultKey(trusted.URL, "../sys/seal?", "k"),
		kms.AzureKey("https://"+strangerHost, "k", "1"),
		kms.AzureKey("https://a.vault.azure.net@"+strangerHost, "k", "1"),
		kms.AzureKey("https://"+strangerHost+"/a.vault.azure.net", "k", "1"),
		kms.AWSKey("arn:aws:kms:a/b:1:key/k"),
		{Kind: kms.GCP, ID: "projects/../locations/l/keyRings/r/cryptoKeys/k"},
	} {
		wantError(t, roundTrip(t, client(kms.Options{}), key), "not ")
	}
	t.Setenv("SOPS_HC_VAULT_ALLOWLIST", "none")
	wantError(t, roundTrip(t, client(kms.Options{}), kms.VaultKey(trusted.URL, "transit", "k")), "not called")
	if calls := trusted.Calls() + stranger.Calls(); calls != 0 {
		t.Errorf("%d calls were made", calls)
	}
	t.Setenv("SOPS_HC_VAULT_ALLOWLIST", trusted.URL+", "+stranger.URL)
	wantError(t, roundTrip(t, client(kms.Options{}), kms.VaultKey(stranger.URL, "transit", "k")), "with the token in VAULT_TOKEN")
}

func TestAgeIdentitiesAreFoundWhereSOPSLooks(t *testing.T) {
	recipient, identity := kmstest.AgeKey(t)
	key := kms.Key{Kind: kms.Age, ID: recipient}
	for _, variable := range []string{"SOPS_AGE_KEY_FILE=DIR/sops/age/keys.txt", "XDG_CONFIG_HOME=DIR", "SOPS_AGE_KEY_CMD=cat DIR/sops/age/keys.txt"} {
		t.Run(variable, func(t *testing.T) {
			kmstest.Isolate(t)
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "sops/age/keys.txt"), "\ufeff# created: today\r\n"+identity+"\r\n")
			wantError(t, roundTrip(t, client(kms.Options{}), key), "no identity")
			kmstest.Setenv(t, strings.ReplaceAll(variable, "DIR", dir))
			if err := roundTrip(t, client(kms.Options{}), key); err != nil {
				t.Error(err)
			}
		})
	}
	kmstest.Isolate(t)
	t.Setenv("SOPS_AGE_KEY_FILE", identity)
	if err := roundTrip(t, client(kms.Options{}), key); err == nil || strings.Contains(err.Error(), identity) {
		t.Errorf("with a key in place of a path: %v", err)
	}
}

func TestAKeyCommandDoesNotRunForEveryFile(t *testing.T) {
	home := kmstest.Isolate(t)
	colleague, _ := kmstest.AgeKey(t)
	_, identity := kmstest.AgeKey(t)
	t.Setenv("SOPS_AGE_KEY_CMD", "sh -c 'echo >> "+filepath.Join(home, "runs")+"; echo "+identity+"'")
	c := client(kms.Options{})
	for range 10 {
		wantError(t, roundTrip(t, c, kms.Key{Kind: kms.Age, ID: colleague}), "no identity")
	}
	if runs, _ := os.ReadFile(filepath.Join(home, "runs")); len(runs) != 2 {
		t.Errorf("the command ran %d times; want once for us and once for sops's loader", len(runs))
	}
}

func TestPostQuantumAgeKeys(t *testing.T) {
	kmstest.Isolate(t)
	identity, err := age.GenerateHybridIdentity()
	if err != nil {
		t.Fatal(err)
	}
	c := kms.New(kms.Options{Getenv: func(name string) string { return map[string]string{"SOPS_AGE_KEY": identity.String()}[name] }})
	if err := roundTrip(t, c, kms.Key{Kind: kms.Age, ID: identity.Recipient().String()}); err != nil {
		t.Error(err)
	}
}
