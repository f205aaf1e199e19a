package kms

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/vault/api"

	"landfall/internal/once"
)

// vaultService uses Vault's transit engine.
type vaultService struct {
	getenv  func(string) string
	clients once.Map[string, *api.Client]
}

// VaultKey returns the key with the given parts.
func VaultKey(address, engine, name string) Key {
	return Key{Kind: Vault, ID: strings.TrimSuffix(address, "/") + "/v1/" + strings.Trim(engine, "/") + "/keys/" + name}
}

// VaultParts undoes VaultKey. A part that the ID lacks is empty.
func (k Key) VaultParts() (address, engine, name string) {
	address, path, _ := strings.Cut(k.ID, "/v1/")
	if last := strings.LastIndex(path, "/keys/"); last >= 0 {
		engine, name = path[:last], path[last+len("/keys/"):]
	}
	return address, engine, name
}

func (s *vaultService) encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	text, err := s.write(ctx, key, "encrypt", map[string]any{"plaintext": base64.StdEncoding.EncodeToString(plaintext)}, "ciphertext")
	return []byte(text), err
}

func (s *vaultService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	text, err := s.write(ctx, key, "decrypt", map[string]any{"ciphertext": string(ciphertext)}, "plaintext")
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

func (s *vaultService) write(ctx context.Context, key Key, operation string, request map[string]any, wanted string) (string, error) {
	address, engine, name := key.VaultParts()
	// With "..", a file could make the user's token call any endpoint of a trusted server.
	if !isName(name) || slices.ContainsFunc(strings.Split(engine, "/"), func(part string) bool { return !isName(part) }) {
		return "", errors.New("not a transit key (ADDRESS/v1/ENGINE/keys/NAME)")
	}
	if !s.vouchedFor(address) {
		return "", errors.New("not called, because only the file vouches for this address; if you trust it with your token, put it in VAULT_ADDR or SOPS_HC_VAULT_ALLOWLIST")
	}
	client, err := s.clients.Do(address, func() (*api.Client, error) { return s.connect(address) })
	if err != nil {
		return "", err
	}
	reply, err := client.Logical().WriteWithContext(ctx, engine+"/"+operation+"/"+name, request)
	if err != nil {
		return "", s.explain(client, err)
	}
	if reply != nil {
		if text, ok := reply.Data[wanted].(string); ok {
			return text, nil
		}
	}
	return "", errEmptyReply()
}

// vouchedFor reports whether the user's environment names the address. An allow list, with the
// syntax that sops gives it, has the last word.
func (s *vaultService) vouchedFor(address string) bool {
	switch list := s.getenv("SOPS_HC_VAULT_ALLOWLIST"); list {
	case "all":
		return true
	case "":
		return sameServer(address, s.getenv("VAULT_ADDR"))
	default:
		return slices.ContainsFunc(strings.Split(list, ","), func(prefix string) bool {
			return strings.HasPrefix(address+"/", strings.TrimSuffix(strings.TrimSpace(prefix), "/")+"/") && !strings.Contains(address, "..")
		})
	}
}

func (s *vaultService) connect(address string) (*api.Client, error) {
	config := api.DefaultConfig()
	config.Address, config.MaxRetries = address, 0
	client, err := api.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot set up a Vault client: %w", err)
	}
	client.SetToken(s.getenv("VAULT_TOKEN"))
	if home, err := os.UserHomeDir(); err == nil && client.Token() == "" {
		// With no token the call is still made, since a Vault agent may add one.
		stored, _ := os.ReadFile(filepath.Join(home, ".vault-token"))
		client.SetToken(strings.TrimSpace(string(stored)))
	}
	return client, nil
}

func (s *vaultService) explain(client *api.Client, err error) error {
	who := "the token in ~/.vault-token"
	if client.Token() == "" {
		who = "no token (run `vault login`, or set VAULT_TOKEN)"
	} else if s.getenv("VAULT_TOKEN") != "" {
		who = "the token in VAULT_TOKEN"
	}
	var answer *api.ResponseError
	if !errors.As(err, &answer) {
		return fmt.Errorf("with %s: %w", who, err)
	}
	text := strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " ")
	err = fmt.Errorf("with %s: status %d: %s", who, answer.StatusCode, text)
	if answer.StatusCode == http.StatusPreconditionFailed { // a standby that has not caught up yet
		return transientError{err}
	}
	return withStatus(answer.StatusCode, err)
}
