package sandbox

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/node/kernel"
)

// A status is the text of a /proc/PID/status, or of another file of "Key: value" lines.
type status string

func readStatus(name string) status {
	text, _ := os.ReadFile(name)
	return status("\n" + string(text))
}

func statusOf(tid int) status {
	return readStatus("/proc/" + strconv.Itoa(tid) + "/status")
}

func (s status) fields(key string) []string {
	_, after, _ := strings.Cut(string(s), "\n"+key+":")
	line, _, _ := strings.Cut(after, "\n")
	return strings.Fields(line)
}

func (s status) field(key string, index int) string {
	if fields := s.fields(key); index < len(fields) {
		return fields[index]
	}
	return ""
}

func (s status) number(key string, index int) int64 {
	number, _ := strconv.ParseInt(s.field(key, index), 10, 64)
	return number
}

func (s status) credentials() kernel.Credentials {
	caps := func(key string) kernel.Caps {
		mask, _ := strconv.ParseUint(s.field(key, 0), 16, 64)
		return kernel.Caps(mask)
	}
	c := kernel.Credentials{
		RealUID: s.number("Uid", 0), UID: s.number("Uid", 1), SavedUID: s.number("Uid", 2),
		RealGID: s.number("Gid", 0), GID: s.number("Gid", 1), SavedGID: s.number("Gid", 2),
		Effective: caps("CapEff"), Permitted: caps("CapPrm"), Inheritable: caps("CapInh"), Bounding: caps("CapBnd"), Ambient: caps("CapAmb"),
		NoNewPrivs: s.number("NoNewPrivs", 0) == 1,
	}
	for _, group := range s.fields("Groups") {
		gid, _ := strconv.ParseInt(group, 10, 64)
		c.Groups = append(c.Groups, gid)
	}
	slices.Sort(c.Groups)
	c.Groups = slices.Compact(c.Groups)
	return c
}
