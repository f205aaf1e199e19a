package node

import (
	"slices"

	"landfall/internal/node/kernel"
)

// WithCaps returns the process as it would be if its container had exactly these capabilities.
func (p *Process) WithCaps(caps kernel.Caps) *Process {
	variant := *p
	variant.grant(caps)
	return &variant
}

// WithWritable returns the process with a read-only root, in which only these folders of the image can be written.
func (p *Process) WithWritable(dirs []string) *Process {
	variant := *p
	variant.ReadOnlyRoot, variant.Mounts = true, slices.Clone(p.Mounts)
	for _, dir := range dirs {
		variant.Mounts = append(variant.Mounts, Mount{Path: dir, Volume: &Volume{Kind: ImageCopy}})
	}
	variant.sortMounts()
	return &variant
}

// Unhindered returns the process as the same user, but with nothing in its way: it holds every
// capability, even if it is not root, and no mount is read-only. No pod can ask for this.
func (p *Process) Unhindered() *Process {
	variant := *p
	variant.ReadOnlyRoot, variant.Mounts = false, slices.Clone(p.Mounts)
	for i := range variant.Mounts {
		variant.Mounts[i].ReadOnly = false
	}
	c := &variant.Credentials
	c.Bounding, c.Permitted, c.Effective, c.Inheritable, c.Ambient = kernel.AllCaps, kernel.AllCaps, kernel.AllCaps, kernel.AllCaps, kernel.AllCaps
	c.NoNewPrivs = false
	return &variant
}

// HasAccount reports whether the container's /etc/passwd has a line for a uid when it starts.
func (p *Process) HasAccount(uid int64) bool {
	return p.accounts.userWithID(uid) != nil || uid == p.User.Value && p.mountsAt(passwdPath)
}
