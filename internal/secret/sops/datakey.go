package sops

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3/shamir"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
)

// shareEncoding returns how a kind's ciphertext is stored, or nil if it is text already.
func shareEncoding(kind kms.Kind) *base64.Encoding {
	switch kind {
	case kms.AWS, kms.GCP:
		return base64.StdEncoding
	case kms.Azure:
		return base64.RawURLEncoding
	default:
		return nil
	}
}

// recoverDataKey asks no more keys than it must, and the cheapest first.
func (m *metadata) recoverDataKey(ctx context.Context, keys *kms.Client) ([]byte, error) {
	type candidate struct{ group, index, effort int }
	var candidates []candidate
	for g, group := range m.Groups {
		for i, key := range group {
			candidates = append(candidates, candidate{g, i, keys.Effort(key)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.effort, b.effort) })

	var parts [][]byte
	var answers []manifest.Note
	opened := make([]bool, len(m.Groups))
	for _, c := range candidates {
		if opened[c.group] {
			continue
		}
		key := m.Groups[c.group][c.index]
		part, err := openShare(ctx, keys, key, m.shares[c.group][c.index])
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			answers = append(answers, manifest.Note{Text: fmt.Sprintf("%s%s: %v", m.groupLabel(c.group), key, err)})
			continue
		}
		opened[c.group], parts = true, append(parts, part)
		if len(parts) == m.Threshold {
			return m.combine(parts)
		}
	}
	return nil, m.noKeyError(len(parts), answers)
}

func (p Policy) groupLabel(group int) string {
	if len(p.Groups) == 1 {
		return ""
	}
	return fmt.Sprintf("group %d, ", group+1)
}

func openShare(ctx context.Context, keys *kms.Client, key kms.Key, s share) ([]byte, error) {
	ciphertext := []byte(s.ciphertext)
	if encoding := shareEncoding(key.Kind); encoding != nil {
		var err error
		ciphertext, err = encoding.DecodeString(s.ciphertext)
		if err != nil {
			return nil, errors.New("the file's entry for it is damaged")
		}
	}
	return keys.Decrypt(ctx, key, ciphertext)
}

func (m *metadata) combine(parts [][]byte) ([]byte, error) {
	if len(m.Groups) == 1 {
		return parts[0], nil
	}
	dataKey, err := shamir.Combine(parts)
	if err != nil {
		return nil, damaged(m.at, "the key groups' shares do not make a data key")
	}
	return dataKey, nil
}

func (m *metadata) noKeyError(opened int, answers []manifest.Note) error {
	fault := manifest.Errorf(m.at, "cannot decrypt: none of the file's keys could be used")
	if len(m.Groups) > 1 {
		fault.Message = fmt.Sprintf("cannot decrypt: the file needs %d of its %d key groups, and %d could be used", m.Threshold, len(m.Groups), opened)
	}
	fault.Notes = answers
	return fault.WithHint("get access to one of these keys, or have a reader add yours to .sops.yaml and run `landfall secret rekey`; " +
		"`--secrets mask` renders without a key")
}

// distribute encrypts the data key for every key of the policy. In a file of one group, a key that
// is in earlier keeps its entry, so that adding a reader needs no access to the other keys.
func (m *metadata) distribute(ctx context.Context, keys *kms.Client, dataKey []byte, earlier *metadata) error {
	parts := [][]byte{dataKey}
	if len(m.Groups) > 1 {
		var err error
		parts, err = shamir.Split(dataKey, len(m.Groups), m.Threshold)
		if err != nil {
			return manifest.Errorf(m.at, "cannot split the data key: %v", err)
		}
	}
	groups := m.Groups
	m.Groups, m.shares = make([][]kms.Key, len(groups)), make([][]share, len(groups))
	for g, group := range groups {
		for _, key := range group {
			pinned, s, kept := earlier.shareOf(key)
			if !kept || len(groups) > 1 {
				var err error
				pinned, s, err = sealShare(ctx, keys, key, parts[g])
				if err != nil {
					return manifest.Errorf(m.at, "cannot encrypt for %s: %v", key, err).
						WithHint("every key of the rule in .sops.yaml must be usable; nothing was written")
				}
			}
			m.Groups[g], m.shares[g] = append(m.Groups[g], pinned), append(m.shares[g], s)
		}
	}
	return nil
}

// shareOf finds a key's entry in a file of one group. It accepts nil.
func (m *metadata) shareOf(wanted kms.Key) (kms.Key, share, bool) {
	if m != nil && len(m.Groups) == 1 {
		for i, key := range m.Groups[0] {
			if satisfies(key, wanted) {
				key.Profile = wanted.Profile
				return key, m.shares[0][i], true
			}
		}
	}
	return kms.Key{}, share{}, false
}

// satisfies reports whether a file's key is the one that a rule asks for.
func satisfies(inFile, inRule kms.Key) bool {
	switch {
	case inFile.Kind != inRule.Kind:
		return false
	case inFile.Kind == kms.Azure: // a rule need not name a version
		return strings.HasPrefix(inFile.ID+"/", inRule.ID+"/")
	case inFile.Kind == kms.PGP:
		return strings.EqualFold(inFile.ID, inRule.ID)
	default:
		return inFile.String() == inRule.String()
	}
}

func sealShare(ctx context.Context, keys *kms.Client, key kms.Key, part []byte) (kms.Key, share, error) {
	key, err := keys.Pin(ctx, key)
	if err != nil {
		return key, share{}, err
	}
	ciphertext, err := keys.Encrypt(ctx, key, part)
	s := share{ciphertext: string(ciphertext), createdAt: time.Now().UTC().Format(time.RFC3339)}
	if encoding := shareEncoding(key.Kind); encoding != nil {
		s.ciphertext = encoding.EncodeToString(ciphertext)
	}
	return key, s, err
}
