package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Marker starts every encrypted value.
const Marker = "ENC[AES256_GCM,data:"

const (
	dataKeySize = 32
	nonceSize   = 32
	tagSize     = 16
	commentType = "comment"
)

var (
	errNotCiphertext = errors.New("is not encrypted")
	errMalformed     = errors.New("is not whole ciphertext")
	errAltered       = errors.New("does not decrypt with the file's data key")
)

// valueCipher encrypts the values of one file.
type valueCipher struct{ gcm cipher.AEAD }

func newValueCipher(dataKey []byte) (valueCipher, error) {
	block, err := aes.NewCipher(dataKey)
	if err != nil {
		return valueCipher{}, err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, nonceSize)
	return valueCipher{gcm}, err
}

func (c valueCipher) seal(text, typeName, additionalData string) string {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // documented never to fail
	sealed := c.gcm.Seal(nil, nonce, []byte(text), []byte(additionalData))
	data, tag := sealed[:len(text)], sealed[len(text):]
	encode := base64.StdEncoding.EncodeToString
	return Marker + encode(data) + ",iv:" + encode(nonce) + ",tag:" + encode(tag) + ",type:" + typeName + "]"
}

func (c valueCipher) open(ciphertext, additionalData string) (text string, err error) {
	rest, marked := strings.CutPrefix(ciphertext, Marker)
	if !marked {
		return "", errNotCiphertext
	}
	var parts [3][]byte // data, nonce, tag
	for i, next := range []string{",iv:", ",tag:", ",type:"} {
		var encoded string
		encoded, rest, _ = strings.Cut(rest, next)
		parts[i], err = base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return "", errMalformed
		}
	}
	if len(parts[1]) != nonceSize || len(parts[2]) != tagSize || !strings.HasSuffix(rest, "]") {
		return "", errMalformed
	}
	plain, err := c.gcm.Open(nil, parts[1], append(parts[0], parts[2]...), []byte(additionalData))
	if err != nil {
		return "", errAltered
	}
	return string(plain), nil
}

// declaredType returns the type that a ciphertext states, or "" for any other text.
func declaredType(ciphertext string) string {
	if !strings.HasPrefix(ciphertext, Marker) {
		return ""
	}
	_, name, _ := strings.Cut(ciphertext, ",type:")
	return strings.TrimSuffix(name, "]")
}

func typeName(leaf item) string {
	switch leaf.value.(type) {
	case int:
		return "int"
	case float64:
		return "float"
	case bool:
		return "bool"
	case time.Time:
		return "time"
	}
	if leaf.kind == commentItem {
		return commentType
	}
	return "str"
}

// typedValue undoes canonicalText. Python's sops called binary data "bytes".
func typedValue(text, typeName string) (value any, err error) {
	switch typeName {
	case "str", "bytes", commentType:
		return text, nil
	case "int":
		value, err = strconv.Atoi(text)
	case "float":
		value, err = strconv.ParseFloat(text, 64)
	case "bool":
		value, err = strconv.ParseBool(text)
	case "time":
		value, err = time.Parse(time.RFC3339Nano, text)
	default:
		return nil, errors.New("has an unknown type")
	}
	if err != nil {
		return nil, errors.New("is not of the type " + typeName + " that it states")
	}
	return value, nil
}
