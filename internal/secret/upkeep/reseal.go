package upkeep

import (
	"bytes"
	"context"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// Resealing is a file whose MAC does not match, and the change that would vouch for what it holds.
type Resealing struct {
	Entries []sops.Entry
	Policy  sops.Policy
	Change  atomicfile.Change
}

// PrepareReseal works out how a file that was merged or edited as text would be sealed again. It
// writes nothing, and returns nil for a file that is intact.
func (k *Keeper) PrepareReseal(ctx context.Context, path string) (*Resealing, error) {
	stored, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	source, err := sops.ResolveConflicts(stored)
	if err != nil {
		return nil, err
	}
	file, err := parseEncrypted(source)
	if err != nil {
		return nil, err
	}
	unverified, err := file.OpenUnverified(ctx, k.Keys)
	if err != nil || unverified.Intact && bytes.Equal(source.Text, stored.Text) {
		return nil, err
	}
	k.Redactor.AddContent(unverified.Content())
	r := &Resealing{Entries: unverified.Entries(), Change: atomicfile.Change{Path: path, Old: stored.Text}}
	_, layout, _ := k.rule(path) // see DecryptSource
	r.Change.New, err = unverified.Seal(layout, k.AllowPlain...)
	if err != nil {
		return nil, err
	}
	r.Policy, err = file.Policy()
	return r, err
}
