package kms

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/getsops/sops/v3/pgp"
)

// pgpService uses the user's GnuPG keyring. It decrypts one message at a time, so that a passphrase
// is asked for once and the agent's small pool of secure memory does not run out.
type pgpService struct{ agent sync.Mutex }

func (s *pgpService) encrypt(ctx context.Context, key Key, plaintext []byte) ([]byte, error) {
	// Given anything else, such as an e-mail address, gpg would look the key up on the network.
	if digits := strings.TrimSuffix(strings.TrimPrefix(key.ID, "0x"), "!"); digits == "" || strings.Trim(digits, "0123456789abcdefABCDEF") != "" {
		return nil, errors.New("not a fingerprint; `gpg --fingerprint` prints it")
	}
	master := pgp.NewMasterKeyFromFingerprint(key.ID)
	if err := master.EncryptContext(ctx, plaintext); err != nil {
		return nil, gpgAnswer(err)
	}
	return master.EncryptedDataKey(), nil
}

func (s *pgpService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	s.agent.Lock()
	defer s.agent.Unlock()
	master := pgp.MasterKey{Fingerprint: key.ID, EncryptedKey: string(ciphertext)}
	plaintext, err := master.DecryptContext(ctx)
	if err != nil {
		return nil, gpgAnswer(err)
	}
	return plaintext, nil
}

// gpgAnswer keeps gpg's last line, which is its verdict.
func gpgAnswer(err error) error {
	text := err.Error()
	if start := strings.LastIndex(text, "gpg: "); start >= 0 {
		return errors.New(text[start:])
	}
	return errors.New("gpg gave no answer; check that it is installed, or set SOPS_GPG_EXEC")
}
