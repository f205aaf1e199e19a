package kms

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/armor"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/google/shlex"

	"landfall/internal/once"
)

// ageService finds identities where sops does. Plain identities, the usual kind, are read
// once and used in parallel. The rest (SSH keys, plugins, key files with a passphrase) are left to
// sops's own loader, one file at a time, since they may prompt.
type ageService struct {
	getenv      func(string) string
	stored      func() map[string]age.Identity // by recipient
	fromCommand once.Map[string, age.Identity]

	prompting sync.Mutex
	// firstAnswers has the loader's first answer for each recipient. A miss is not asked about
	// again, since the loader runs the user's key commands and prompts each time.
	firstAnswers map[string]error
}

func newAgeService(getenv func(string) string) *ageService {
	s := &ageService{getenv: getenv, firstAnswers: map[string]error{}}
	s.stored = sync.OnceValue(s.readStored)
	return s
}

func (s *ageService) holds(recipient string) bool { return s.stored()[recipient] != nil }

func (s *ageService) readStored() map[string]age.Identity {
	identities := plainIdentities(s.getenv(sopsage.SopsAgeKeyEnv))
	for _, path := range []string{s.getenv(sopsage.SopsAgeKeyFileEnv), s.defaultKeyFile()} {
		// A file that cannot be read matters only if no other key fits, and is reported then.
		if content, err := os.ReadFile(path); err == nil {
			maps.Copy(identities, plainIdentities(string(content)))
		}
	}
	return identities
}

func (s *ageService) defaultKeyFile() string {
	dir := s.getenv("XDG_CONFIG_HOME")
	if dir == "" {
		dir, _ = os.UserConfigDir()
	}
	return filepath.Join(dir, filepath.FromSlash(sopsage.SopsAgeKeyUserConfigPath))
}

func plainIdentities(text string) map[string]age.Identity {
	identities := map[string]age.Identity{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimPrefix(line, "\ufeff"), "#")
		for word := range strings.FieldsSeq(line) {
			if identity, err := age.ParseX25519Identity(word); err == nil {
				identities[identity.Recipient().String()] = identity
			} else if identity, err := age.ParseHybridIdentity(word); err == nil {
				identities[identity.Recipient().String()] = identity
			}
		}
	}
	return identities
}

// identity returns the recipient's plain identity, or nil. The user's key command runs once for
// each recipient.
func (s *ageService) identity(ctx context.Context, recipient string) (age.Identity, error) {
	command := s.getenv(sopsage.SopsAgeKeyCmdEnv)
	if identity := s.stored()[recipient]; identity != nil || command == "" {
		return identity, nil
	}
	return s.fromCommand.Do(recipient, func() (age.Identity, error) {
		words, err := shlex.Split(command)
		if err != nil || len(words) == 0 {
			return nil, errors.New("SOPS_AGE_KEY_CMD is not a command line")
		}
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		cmd.Env = append(cmd.Environ(), sopsage.SopsAgeRecipientEnv+"="+recipient)
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("SOPS_AGE_KEY_CMD failed: %w", err)
		}
		return plainIdentities(string(output))[recipient], nil
	})
}

func (s *ageService) decrypt(ctx context.Context, key Key, ciphertext []byte) ([]byte, error) {
	identity, commandErr := s.identity(ctx, key.ID)
	if identity != nil {
		plaintext, err := age.Decrypt(armor.NewReader(bytes.NewReader(ciphertext)), identity)
		if err != nil {
			return nil, fmt.Errorf("this machine has the identity, but the file's entry for it is damaged: %w", err)
		}
		return io.ReadAll(plaintext)
	}
	plaintext, err := s.askLoader(key.ID, ciphertext)
	if err != nil {
		return nil, cmp.Or(commandErr, s.explainMiss())
	}
	return plaintext, nil
}

func (s *ageService) askLoader(recipient string, ciphertext []byte) ([]byte, error) {
	s.prompting.Lock()
	defer s.prompting.Unlock()
	miss, asked := s.firstAnswers[recipient]
	if miss != nil {
		return nil, miss
	}
	plaintext, err := (&sopsage.MasterKey{Recipient: recipient, EncryptedKey: string(ciphertext)}).Decrypt()
	if !asked {
		s.firstAnswers[recipient] = err
	}
	return plaintext, err
}

// explainMiss stands in for the library's error, which may quote a malformed private key.
func (s *ageService) explainMiss() error {
	if path := s.getenv(sopsage.SopsAgeKeyFileEnv); path != "" {
		if _, err := os.Stat(path); err != nil {
			if strings.Contains(path, "AGE-SECRET-KEY-") {
				return errors.New("SOPS_AGE_KEY_FILE holds a key and not a path; put the key in SOPS_AGE_KEY")
			}
			return fmt.Errorf("SOPS_AGE_KEY_FILE: %w", err)
		}
	}
	return fmt.Errorf("no identity for it in SOPS_AGE_KEY, SOPS_AGE_KEY_FILE, SOPS_AGE_KEY_CMD, %s or ~/.ssh (other age identities found: %d)",
		s.defaultKeyFile(), len(s.stored()))
}

func (s *ageService) encrypt(_ context.Context, key Key, plaintext []byte) ([]byte, error) {
	master := sopsage.MasterKey{Recipient: key.ID}
	if err := master.Encrypt(plaintext); err != nil {
		return nil, err
	}
	return master.EncryptedDataKey(), nil
}
