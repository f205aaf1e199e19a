package kms

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"

	"landfall/internal/once"
)

// azureService uses Key Vault's RSA keys, as sops does.
type azureService struct {
	getenv  func(string) string
	clients once.Map[string, *azkeys.Client]
}

// AzureKey returns the key with the given parts. The version may be empty.
func AzureKey(vault, name, version string) Key {
	return Key{Kind: Azure, ID: strings.TrimSuffix(strings.TrimSuffix(vault, "/")+"/keys/"+name+"/"+version, "/")}
}

// AzureParts undoes AzureKey. A part that the ID lacks is empty.
func (k Key) AzureParts() (vault, name, version string) {
	vault, path, _ := strings.Cut(k.ID, "/keys/")
	name, version, _ = strings.Cut(path, "/")
	return vault, name, version
}

func (s *azureService) encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	client, name, version, err := s.open(key)
	if err != nil {
		return nil, err
	}
	reply, err := client.Encrypt(ctx, name, version, azureOperation(plaintext), nil)
	return azureResult(reply.Result, err)
}

func (s *azureService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	client, name, version, err := s.open(key)
	if err != nil {
		return nil, err
	}
	reply, err := client.Decrypt(ctx, name, version, azureOperation(ciphertext), nil)
	return azureResult(reply.Result, err)
}

// versioned returns the key's ID with a version: its own, or else the current one.
func (s *azureService) versioned(ctx context.Context, key Key) (string, error) {
	client, name, version, err := s.open(key)
	if err != nil || version != "" {
		return key.ID, err
	}
	reply, err := client.GetKey(ctx, name, "", nil)
	if err != nil {
		return "", explainAzure(err)
	}
	if reply.Key == nil || reply.Key.KID == nil {
		return "", errEmptyReply()
	}
	return key.ID + "/" + reply.Key.KID.Version(), nil
}

func azureOperation(value []byte) azkeys.KeyOperationParameters {
	return azkeys.KeyOperationParameters{Algorithm: new(azkeys.EncryptionAlgorithmRSAOAEP256), Value: value}
}

func azureResult(result []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, explainAzure(err)
	}
	if len(result) == 0 {
		return nil, errEmptyReply()
	}
	return result, nil
}

func (s *azureService) open(key Key) (client *azkeys.Client, name, version string, err error) {
	vault, name, version := key.AzureParts()
	if !isName(name) || version != "" && !isName(version) {
		return nil, "", "", errors.New("not a Key Vault key (https://VAULT/keys/NAME/VERSION)")
	}
	if !inAzureDomain(vault) && !sameServer(vault, s.getenv("AZURE_KEYVAULT_URL")) {
		return nil, "", "", errors.New("not called, because the address is outside Key Vault's domains; if you trust it with your token, put it in AZURE_KEYVAULT_URL")
	}
	client, err = s.clients.Do(vault, func() (*azkeys.Client, error) {
		credential, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, explainAzure(err)
		}
		var options azkeys.ClientOptions
		options.Retry.MaxRetries = -1
		return azkeys.NewClient(vault, credential, &options)
	})
	return client, name, version, err
}

// inAzureDomain reports whether the address is that of a vault or managed HSM in one of Azure's clouds.
func inAzureDomain(address string) bool {
	u, err := url.Parse(address)
	if err != nil || !sameServer(address, "https://"+u.Hostname()) {
		return false
	}
	_, domain, _ := strings.Cut(strings.ToLower(u.Hostname()), ".")
	return slices.Contains([]string{
		"vault.azure.net", "vault.azure.cn", "vault.usgovcloudapi.net",
		"managedhsm.azure.net", "managedhsm.azure.cn", "managedhsm.usgovcloudapi.net",
	}, domain)
}

func explainAzure(err error) error {
	var answer *azcore.ResponseError
	if errors.As(err, &answer) {
		return withStatus(answer.StatusCode, fmt.Errorf("with the default Azure credential: status %d: %s", answer.StatusCode, answer.ErrorCode))
	}
	// Any other failure is the network's, or that of the search for credentials, which is slow.
	err = fmt.Errorf("with the default Azure credential: %w", err)
	if isTransient(err) {
		return err
	}
	return loginError{err}
}
