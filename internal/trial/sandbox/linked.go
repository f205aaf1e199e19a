package sandbox

import (
	"path"
	"slices"
	"strings"

	"landfall/internal/image"
)

// versionDir is where the kubelet keeps the files of a Secret or ConfigMap volume. Its real name has the time of writing.
const versionDir = "..2000_01_01_00_00_00.0"

// Linked lays out the entries of a new volume, top first, as the kubelet does: each name at the top is a link
// through ..data into a hidden folder. Scripts rely on that. Events and Look leave the hidden folder out of their paths.
func Linked(entries []Entry) []Entry {
	top := entries[0]
	link := func(name, target string) Entry {
		return Entry{Path: name, Kind: image.Symlink, GID: top.GID, Link: target}
	}
	laid := []Entry{top, {Path: versionDir, Kind: image.Dir, Mode: top.Mode &^ 0o022, GID: top.GID}, link("..data", versionDir)}
	for _, entry := range entries[1:] {
		if !strings.Contains(entry.Path, "/") {
			laid = append(laid, link(entry.Path, "..data/"+entry.Path))
		}
		entry.Path = path.Join(versionDir, entry.Path)
		laid = append(laid, entry)
	}
	return laid
}

// unlinked returns a path and the way to it as they would be without the layout of Linked.
func unlinked(name string, way []Entry) (string, []Entry) {
	way = slices.DeleteFunc(way, func(entry Entry) bool { return path.Base(entry.Path) == versionDir })
	for i := range way {
		way[i].Path = strings.Replace(way[i].Path, "/"+versionDir, "", 1)
	}
	return strings.Replace(name, "/"+versionDir, "", 1), way
}
