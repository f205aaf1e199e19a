package kms

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync"
)

// maxReply is several times the largest reply that Cloud KMS can give.
const maxReply = 1 << 20

// gcpService calls Cloud KMS's two REST methods, with the integrity checks that gcloud makes.
type gcpService struct {
	getenv func(string) string
	login  func() (*googleLogin, error)
	client func() *http.Client
}

func newGCPService(getenv func(string) string) *gcpService {
	return &gcpService{
		getenv: getenv,
		login: sync.OnceValues(func() (*googleLogin, error) {
			return findGoogleLogin(context.Background(), getenv, []string{"https://www.googleapis.com/auth/cloud-platform"})
		}),
		client: sync.OnceValue(func() *http.Client {
			transport := http.DefaultTransport.(*http.Transport).Clone()
			transport.MaxIdleConnsPerHost = maxInFlight
			return &http.Client{Transport: transport}
		}),
	}
}

// gcpMessage holds the fields of all four messages. A 64-bit number is a decimal string.
type gcpMessage struct {
	Name               string  `json:"name,omitempty"`
	Plaintext          []byte  `json:"plaintext,omitempty"`
	PlaintextSum       *uint32 `json:"plaintextCrc32c,string,omitempty"`
	PlaintextVerified  bool    `json:"verifiedPlaintextCrc32c,omitempty"`
	Ciphertext         []byte  `json:"ciphertext,omitempty"`
	CiphertextSum      *uint32 `json:"ciphertextCrc32c,string,omitempty"`
	Additional         []byte  `json:"additionalAuthenticatedData,omitempty"`
	AdditionalSum      *uint32 `json:"additionalAuthenticatedDataCrc32c,string,omitempty"`
	AdditionalVerified bool    `json:"verifiedAdditionalAuthenticatedDataCrc32c,omitempty"`
}

func checksum(data []byte) *uint32 {
	return new(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func intact(data []byte, sum *uint32) bool { return sum != nil && *sum == *checksum(data) }

func errCorrupted() error {
	return transientError{errors.New("the CRC32C checksum does not match: the data was corrupted on its way")}
}

func (s *gcpService) encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	reply, err := s.post(ctx, key, "encrypt", gcpMessage{Plaintext: plaintext, PlaintextSum: checksum(plaintext)})
	if err != nil {
		return nil, err
	}
	used, _, _ := strings.Cut(reply.Name, "/cryptoKeyVersions/")
	if !reply.PlaintextVerified || !reply.AdditionalVerified || !intact(reply.Ciphertext, reply.CiphertextSum) || used != key.ID {
		return nil, errCorrupted()
	}
	return reply.Ciphertext, nil
}

func (s *gcpService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	reply, err := s.post(ctx, key, "decrypt", gcpMessage{Ciphertext: ciphertext, CiphertextSum: checksum(ciphertext)})
	if err != nil {
		return nil, err
	}
	if !intact(reply.Plaintext, reply.PlaintextSum) {
		return nil, errCorrupted()
	}
	return reply.Plaintext, nil
}

func isGCPKeyName(name string) bool {
	parts := strings.Split(name, "/")
	for i, collection := range []string{"projects", "locations", "keyRings", "cryptoKeys"} {
		if len(parts) != 8 || parts[2*i] != collection || !isName(parts[2*i+1]) {
			return false
		}
	}
	return true
}

// endpoint obeys the overrides of both sops and gcloud.
func (s *gcpService) endpoint() string {
	address := cmp.Or(s.getenv("SOPS_GCP_KMS_ENDPOINT"), s.getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS"),
		"cloudkms."+cmp.Or(s.getenv("SOPS_GCP_KMS_UNIVERSE_DOMAIN"), "googleapis.com"))
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	return strings.TrimSuffix(address, "/")
}

func (s *gcpService) post(ctx context.Context, key Key, method string, message gcpMessage) (gcpMessage, error) {
	if !isGCPKeyName(key.ID) {
		return gcpMessage{}, errors.New("not a key name (projects/P/locations/L/keyRings/R/cryptoKeys/K, with no version)")
	}
	login, err := s.login()
	if err != nil {
		return gcpMessage{}, err
	}
	message.Additional = []byte(key.AdditionalData)
	message.AdditionalSum = checksum(message.Additional)
	body, err := json.Marshal(message)
	if err != nil {
		return gcpMessage{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint()+"/v1/"+key.ID+":"+method, bytes.NewReader(body))
	if err != nil {
		return gcpMessage{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := s.send(login, request)
	if err != nil {
		return gcpMessage{}, fmt.Errorf("with %s: %w", login.origin, err)
	}
	return reply, nil
}

func (s *gcpService) send(login *googleLogin, request *http.Request) (gcpMessage, error) {
	if err := login.authorize(request); err != nil {
		return gcpMessage{}, err
	}
	response, err := s.client().Do(request)
	if err != nil {
		return gcpMessage{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return gcpMessage{}, transientError{err}
	}
	var reply struct {
		gcpMessage
		Error struct{ Status, Message string }
	}
	malformed := json.Unmarshal(body, &reply) != nil
	switch {
	case response.StatusCode != http.StatusOK:
		answer := strings.TrimSuffix(cmp.Or(reply.Error.Status, response.Status)+": "+reply.Error.Message, ": ")
		return gcpMessage{}, withStatus(response.StatusCode, errors.New(answer))
	case malformed:
		return gcpMessage{}, transientError{errors.New("the reply is not Cloud KMS's JSON")}
	default:
		return reply.gcpMessage, nil
	}
}
