// Package kmstest is a stand-in for Google Cloud KMS and AWS KMS on a loopback port, for tests,
// benchmarks and examples. It protects nothing: a key's secret is the hash of its name.
package kmstest

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

// Token is the access token that the server hands out and accepts.
const Token = "kmstest-token"

// A Fault sees each request before the server does, and reports whether it has answered it.
// The first call's number is 1.
type Fault func(w http.ResponseWriter, r *http.Request, call int) bool

// Server is a running stand-in. Every key exists, unless its name holds "forbidden".
type Server struct {
	*httptest.Server
	calls atomic.Int64
	fault atomic.Pointer[Fault]
}

// Start starts a server. The caller closes it.
func Start() *Server {
	s := &Server{}
	s.Server = httptest.NewServer(s)
	return s
}

// Calls returns the number of requests so far.
func (s *Server) Calls() int { return int(s.calls.Load()) }

// Inject makes the server slow or faulty from now on.
func (s *Server) Inject(fault Fault) { s.fault.Store(&fault) }

// Env returns the variables that point landfall, sops and gcloud at the server, and at nothing else.
func (s *Server) Env() []string {
	return []string{
		"SOPS_GCP_KMS_ENDPOINT=" + s.URL, "SOPS_GCP_KMS_CLIENT_TYPE=rest", "GOOGLE_OAUTH_ACCESS_TOKEN=" + Token, "GOOGLE_CREDENTIALS=",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS=" + s.URL + "/", "CLOUDSDK_AUTH_ACCESS_TOKEN=" + Token,
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"GCE_METADATA_HOST=" + s.Listener.Addr().String(),
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=kmstest", "AWS_SECRET_ACCESS_KEY=kmstest", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// ServeHTTP answers both clouds' Encrypt and Decrypt, and the token request of Google's metadata server.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := s.calls.Add(1)
	if fault := s.fault.Load(); fault != nil && (*fault)(w, r, int(call)) {
		return
	}
	switch {
	case r.Header.Get("X-Amz-Target") != "":
		serveAWS(w, r)
	case strings.HasPrefix(r.URL.Path, "/v1/"):
		serveGCP(w, r)
	case strings.HasSuffix(r.URL.Path, "/token"):
		reply(w, http.StatusOK, map[string]any{"access_token": Token, "token_type": "Bearer", "expires_in": 3600})
	default:
		http.NotFound(w, r)
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func keyNamed(name string) cipher.AEAD {
	secret := sha256.Sum256([]byte(name))
	block, _ := aes.NewCipher(secret[:]) // neither call fails for a key of this size
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}

func serveAWS(w http.ResponseWriter, r *http.Request) {
	refuse := func(code string) { reply(w, http.StatusBadRequest, map[string]string{"__type": code}) }
	var request struct {
		KeyID                     string
		Plaintext, CiphertextBlob []byte
		EncryptionContext         map[string]string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		refuse("SerializationException")
		return
	}
	key, context := keyNamed(request.KeyID), fmt.Append(nil, request.EncryptionContext)
	switch {
	case strings.Contains(request.KeyID, "forbidden"):
		refuse("AccessDeniedException")
	case r.Header.Get("X-Amz-Target") == "TrentService.Encrypt":
		reply(w, http.StatusOK, map[string]any{"KeyId": request.KeyID, "CiphertextBlob": key.Seal(nil, nil, request.Plaintext, context)})
	default:
		plaintext, err := key.Open(nil, nil, request.CiphertextBlob, context)
		if err != nil {
			refuse("InvalidCiphertextException")
			return
		}
		reply(w, http.StatusOK, map[string]any{"KeyId": request.KeyID, "Plaintext": plaintext})
	}
}
