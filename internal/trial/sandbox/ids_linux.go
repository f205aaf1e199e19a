package sandbox

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"
)

const (
	// usualIDs is how many ids a user is given in /etc/subuid, and how many images expect.
	usualIDs = 65536
	// Ids that systemd keeps for dynamic users own no files. Their places are lent to large ids.
	lentFirst, lentCount = 61184, 128
	// Root maps every id that Kubernetes allows to the upper half of the range, which nothing else uses.
	upperHalf = 1 << 31
)

type idMaps struct {
	users, groups []user.IDMap
	direct        bool // root writes the maps itself
}

func chooseIDs(large []int64) (idMaps, error) {
	if own, err := user.CurrentProcessUIDMap(); err == nil && os.Geteuid() == 0 && len(own) == 1 && own[0].Count == math.MaxUint32 {
		all := []user.IDMap{{ID: 0, ParentID: upperHalf, Count: upperHalf - 1}}
		return idMaps{users: all, groups: all, direct: true}, nil
	}
	users, usersErr := user.CurrentUserSubUIDs()
	groups, groupsErr := user.CurrentUserSubGIDs()
	enough := func(ids user.SubID) bool { return ids.Count >= usualIDs }
	u, g := slices.IndexFunc(users, enough), slices.IndexFunc(groups, enough)
	if usersErr != nil || groupsErr != nil || u < 0 || g < 0 {
		return idMaps{}, &UnavailableError{
			Missing: fmt.Sprintf("uid %d has no range of %d ids in /etc/subuid and /etc/subgid", os.Getuid(), usualIDs),
			Remedy:  "have root run usermod --add-subuids 100000-165535 --add-subgids 100000-165535 for this user, with a range that is free",
		}
	}
	return idMaps{users: squeeze(users[u].SubID, large), groups: squeeze(groups[g].SubID, large), direct: os.Geteuid() == 0}, nil
}

// squeeze fits the usual ids and some large ones into one subordinate range. The
// usual ones always get the same places, so that unpacked images keep their owners.
func squeeze(first int64, needed []int64) []user.IDMap {
	const after = lentFirst + lentCount
	maps := []user.IDMap{{ID: 0, ParentID: first, Count: lentFirst}, {ID: after, ParentID: first + after, Count: usualIDs - after}}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(needed))) {
		if lent := int64(len(maps) - 2); lent < lentCount && (id >= usualIDs || id >= lentFirst && id < after) {
			maps = append(maps, user.IDMap{ID: id, ParentID: first + lentFirst + lent, Count: 1})
		}
	}
	return maps
}

func (m idMaps) apply(pid int) error {
	if err := m.write(pid, "uid", m.users); err != nil {
		return err
	}
	return m.write(pid, "gid", m.groups)
}

func (m idMaps) write(pid int, kind string, maps []user.IDMap) error {
	var text strings.Builder
	for _, ids := range maps {
		fmt.Fprintln(&text, ids.ID, ids.ParentID, ids.Count)
	}
	if m.direct {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), []byte(text.String()), 0); err != nil {
			return &UnavailableError{Missing: "ids cannot be mapped: " + err.Error(), Remedy: "root needs the capabilities SETUID and SETGID for that"}
		}
		return nil
	}
	helper := exec.Command("new"+kind+"map", append([]string{strconv.Itoa(pid)}, strings.Fields(text.String())...)...) //nolint:noctx // it takes an instant
	if output, err := helper.CombinedOutput(); err != nil {
		return &UnavailableError{
			Missing: strings.TrimSpace(fmt.Sprintf("new%smap failed: %v %s", kind, err, output)),
			Remedy:  "install newuidmap and newgidmap, such as with apt-get install uidmap",
		}
	}
	return nil
}
