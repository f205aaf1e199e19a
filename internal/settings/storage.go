package settings

import (
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// Storage states what the manifests cannot say about some volumes. Exactly one
// of Class, Claim and HostPath chooses them. A fact that is left out is found in the usual way.
type Storage struct {
	Class    string `json:"class"`    // a StorageClass, or "*" for every claim
	Claim    string `json:"claim"`    // a claim's name, or a Tekton workspace's
	HostPath string `json:"hostPath"` // a path on the node

	Owner   string `json:"owner"`   // of the top folder, as UID:GID
	Mode    string `json:"mode"`    // of the top folder, in octal
	FSGroup *bool  `json:"fsGroup"` // whether the kubelet applies a pod's fsGroup

	At manifest.Position `json:"-"`
}

// Validate checks one entry.
func (s *Storage) Validate() error {
	chosen := 0
	for _, selector := range []string{s.Class, s.Claim, s.HostPath} {
		if selector != "" {
			chosen++
		}
	}
	_, _, ownerOK := s.ParseOwner()
	_, modeOK := ParseMode(s.Mode)
	switch {
	case chosen != 1:
		return manifest.Errorf(s.At, "an entry of storage needs exactly one of class, claim and hostPath").WithHint("for example, class: nfs-client")
	case s.Owner != "" && !ownerOK:
		return manifest.Errorf(s.At, "owner %q is not a pair of numbers", s.Owner).WithHint(`write UID:GID, such as owner: "0:0"`)
	case s.Mode != "" && !modeOK:
		return manifest.Errorf(s.At, "mode %q is not octal", s.Mode).WithHint(`write it as chmod takes it, such as mode: "0755"`)
	case s.Owner == "" && s.Mode == "" && s.FSGroup == nil:
		return manifest.Errorf(s.At, "this entry of storage states no fact").WithHint("add owner, mode or fsGroup")
	}
	return nil
}

// ParseOwner returns the ids in Owner, if it is set.
func (s *Storage) ParseOwner() (uid, gid int64, ok bool) {
	user, group, _ := strings.Cut(s.Owner, ":")
	u, userErr := strconv.ParseUint(user, 10, 32)
	g, groupErr := strconv.ParseUint(group, 10, 32)
	return int64(u), int64(g), userErr == nil && groupErr == nil
}

// ParseMode reads a file mode as chmod does: in octal, with or without a leading zero.
func ParseMode(text string) (mode uint32, ok bool) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	return uint32(bits), err == nil
}
