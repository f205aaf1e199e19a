package kmstest

import (
	"encoding/base64"
	"encoding/json"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
)

// gcpRequest holds a request's fields: bytes in either base64 alphabet, and sums as decimal strings.
type gcpRequest map[string]string

func (r gcpRequest) bytes(field string) []byte {
	data, _ := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(r[field]))
	return data
}

func checksum(data []byte) string {
	return strconv.FormatUint(uint64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))), 10)
}

func serveGCP(w http.ResponseWriter, r *http.Request) {
	refuse := func(code int, status, message string) {
		reply(w, code, map[string]any{"error": map[string]any{"code": code, "status": status, "message": message}})
	}
	name, method, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/"), ":")
	var request gcpRequest
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(http.StatusUnauthorized, "UNAUTHENTICATED", "the request has no valid token")
		return
	case strings.Contains(name, "forbidden"):
		refuse(http.StatusForbidden, "PERMISSION_DENIED", "permission denied on resource '"+name+"'")
		return
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "the body is not JSON")
		return
	}
	for field, sum := range request {
		if summed, isSum := strings.CutSuffix(field, "Crc32c"); isSum && sum != checksum(request.bytes(summed)) {
			refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "the checksum in "+field+" does not match")
			return
		}
	}
	additional := request.bytes("additionalAuthenticatedData")
	if method == "encrypt" {
		ciphertext := keyNamed(name).Seal(nil, nil, request.bytes("plaintext"), additional)
		reply(w, http.StatusOK, map[string]any{
			"name": name + "/cryptoKeyVersions/1", "ciphertext": ciphertext, "ciphertextCrc32c": checksum(ciphertext),
			"verifiedPlaintextCrc32c":                   request["plaintextCrc32c"] != "",
			"verifiedAdditionalAuthenticatedDataCrc32c": request["additionalAuthenticatedDataCrc32c"] != "",
		})
		return
	}
	plaintext, err := keyNamed(name).Open(nil, nil, request.bytes("ciphertext"), additional)
	if err != nil {
		refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "Decryption failed: the ciphertext is invalid.")
		return
	}
	reply(w, http.StatusOK, map[string]any{"plaintext": plaintext, "plaintextCrc32c": checksum(plaintext)})
}
