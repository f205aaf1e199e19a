package kms

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// DefaultTimeout bounds one operation on a remote key, retries included.
const DefaultTimeout = 30 * time.Second

// Options configure a Client.
type Options struct {
	// Getenv reads the user's environment; nil stands for an empty one. The clouds' own libraries
	// read their credentials from the process's environment.
	Getenv func(string) string
	// AWSProfile, if set, is used for every AWS key, whatever profile a file names.
	AWSProfile string
	// Offline refuses every key that is held by a remote service.
	Offline bool
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
	// Notice receives what the user should know although nothing failed. It may be nil.
	Notice func(string)
}

// service is one kind of key holder.
type service interface {
	encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error)
	decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error)
}

// Client uses master keys. It is safe for concurrent use, and does nothing until it is called.
type Client struct {
	options Options
	age     *ageService
	azure   *azureService
	local   map[Kind]service
	remote  map[Kind]service
	caller  *caller
}

// New returns a client.
func New(options Options) *Client {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	if options.Notice == nil {
		options.Notice = func(string) {}
	}
	if options.Timeout <= 0 {
		options.Timeout = DefaultTimeout
	}
	c := &Client{
		options: options,
		age:     newAgeService(options.Getenv),
		azure:   &azureService{getenv: options.Getenv},
		caller:  newCaller(options.Timeout),
	}
	c.local = map[Kind]service{Age: c.age, PGP: &pgpService{}}
	c.remote = map[Kind]service{
		AWS:   &awsService{options: options},
		GCP:   newGCPService(options.Getenv),
		Azure: c.azure,
		Vault: &vaultService{getenv: options.Getenv},
	}
	return c
}

// Encrypt returns the key holder's ciphertext: text for age, PGP and Vault, and else raw bytes.
func (c *Client) Encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	return c.use(ctx, key, func(ctx context.Context, s service) ([]byte, error) {
		return s.encrypt(ctx, key, plaintext)
	})
}

// Decrypt undoes Encrypt. Its error says which credentials were used and what the holder answered.
func (c *Client) Decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	return c.use(ctx, key, func(ctx context.Context, s service) ([]byte, error) {
		return s.decrypt(ctx, key, ciphertext)
	})
}

// Pin returns the key as it must be recorded beside its ciphertext. An Azure key that names no
// version gets the current one, since its ciphertext does not say which version made it.
func (c *Client) Pin(ctx context.Context, key Key) (Key, error) {
	if key.Kind != Azure {
		return key, nil
	}
	id, err := c.use(ctx, key, func(ctx context.Context, _ service) ([]byte, error) {
		id, err := c.azure.versioned(ctx, key)
		return []byte(id), err
	})
	key.ID = string(id)
	return key, err
}

// Effort ranks keys that could each open the same file: try the lowest first. It never prompts or
// uses the network.
func (c *Client) Effort(key Key) int {
	switch {
	case key.Kind == Age && c.age.holds(key.ID):
		return 0
	case key.Kind == Age:
		return 1
	case key.Kind == PGP:
		return 2
	default:
		return 3
	}
}

func (c *Client) use(ctx context.Context, key Key, do func(context.Context, service) ([]byte, error)) ([]byte, error) {
	// Local keys have no deadline, since the user may be typing a passphrase or touching a token.
	if s, ok := c.local[key.Kind]; ok {
		return do(ctx, s)
	}
	s, ok := c.remote[key.Kind]
	if !ok {
		return nil, fmt.Errorf("%s keys are not supported", key.Kind.Title())
	}
	if c.options.Offline {
		return nil, errors.New("not called, because of --offline")
	}
	return c.caller.call(ctx, key, func(ctx context.Context) ([]byte, error) { return do(ctx, s) })
}
