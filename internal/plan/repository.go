package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/render"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

// A Source is a repository as a deployer names it. It is mostly the one that holds the
// deployer's object, and then the files here are what will be pushed.
type Source struct {
	// URL is empty if it is not known.
	URL, Revision string
	// Ours is true if it is known to be the working copy, whatever its URL.
	Ours bool
	// Tagged is true if Revision is a tag, or a range of them.
	Tagged bool
	// Artifact is true for an image or a bucket, which may have been made of any folder of the working copy.
	Artifact bool
}

// IsPinned reports whether the source stays at a release or a commit, whatever is pushed.
func (s Source) IsPinned() bool {
	_, notVersion := semver.NewVersion(s.Revision)
	return s.Tagged || notVersion == nil || remote.IsCommit(s.Revision)
}

// A Place is a path of a Source in the working copy.
type Place struct {
	// Root is the top of the source. Path has its links resolved.
	Root, Path string
	Where      Where
}

// Where says whether a path is in the working copy.
type Where int

const (
	// Here is a path that the working copy has.
	Here Where = iota
	// Lacking is a path that the working copy lacks, of a source that is the working copy.
	Lacking
	// Unsure is a path that it lacks, of a source that may be another repository.
	Unsure
	// Elsewhere is a path of another repository.
	Elsewhere
)

// Place looks for a path, from the top of a source, in the working copy.
func (s *Site) Place(from Source, path string) Place {
	ours, sure := s.isOurs(from)
	path = filepath.Clean(filepath.FromSlash("./" + path))
	if !ours || !sure && path == "." && s.KindOf(s.holder.top) == render.Manifests { // every repository has its top
		return Place{Where: Elsewhere}
	}
	roots := s.roots(from)
	for _, root := range roots {
		entry, err := s.Files.Resolve(filepath.Join(root, path))
		inReach := source.Within(s.holder.top, entry.Path) || root == filepath.Dir(s.holder.top)
		if err == nil && source.Within(root, entry.Path) && inReach {
			return Place{root, entry.Path, Here}
		}
	}
	place := Place{s.holder.top, filepath.Join(s.holder.top, path), Unsure}
	if sure && len(roots) == 1 {
		place.Where = Lacking
	}
	return place
}

// Top is Place for the top of a source, where what lies there will tell whether it is the working copy.
func (s *Site) Top(from Source) Place {
	if ours, _ := s.isOurs(from); !ours {
		return Place{Where: Elsewhere}
	}
	return Place{s.holder.top, s.holder.top, Here}
}

// isOurs reports whether a source can be the working copy, and whether it is known to be.
func (s *Site) isOurs(from Source) (ours, sure bool) {
	switch url := from.URL; {
	case !filepath.IsAbs(s.holder.top):
		return false, true
	case from.Ours:
		return true, true
	case url == "" || from.Artifact || placeholder.In(url) || remote.IsLocal(url):
		return true, false
	}
	names := s.Remotes.NamesOf(s.Context(), s.holder.top)
	for unit := s.holder; unit != nil && len(names) == 0; unit = unit.Parent {
		if unit.Repository != "" {
			names = []string{remote.NameOf(unit.Repository)}
		}
	}
	// Only the name is compared, since a fork or a mirror keeps that and nothing else.
	return len(names) == 0 || slices.Contains(names, remote.NameOf(from.URL)), len(names) > 0
}

// roots returns where a source may start, likeliest first.
func (s *Site) roots(from Source) []string {
	top := s.holder.top
	roots := []string{top}
	inGit := s.Files.IsTop(top)
	if from.Artifact || !inGit {
		for dir := s.holder.Path; source.Within(top, dir) && dir != top; dir = filepath.Dir(dir) {
			roots = slices.Insert(roots, 1, dir)
		}
	}
	for dir := top; !inGit && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		roots = append(roots, dir)
	}
	return roots
}

// ReportLacking tells of a path that is not Here. written is the field that has it.
func (s *Site) ReportLacking(from Source, place Place, written *manifest.Node, symptom string, guess *manifest.Note) {
	path := written.String()
	near, isSlip := s.NearestPath(place.Root, place.Path)
	inKnownFolder := filepath.Dir(place.Path) != place.Root && s.Files.Exists(filepath.Dir(place.Path))
	onOtherBranch := !isSlip && !slices.Contains([]string{"", "HEAD", "main", "master"}, strings.TrimPrefix(from.Revision, "refs/heads/"))
	switch {
	case placeholder.In(path):
		s.Abandon(written.At, "its path is filled in later")
		return
	case place.Where == Elsewhere:
		s.Abandon(written.Position(), "it is in another repository, %s", cmp.Or(remote.Redacted(from.URL), "which is not known"))
		return
	case from.IsPinned() || onOtherBranch && !inKnownFolder:
		s.Abandon(written.Position(), "it is in %s of the repository, and not in these files", from.Revision)
		return
	case place.Where == Unsure && !isSlip && !inKnownFolder:
		s.Abandon(written.Position(), "%s is not in this repository, and its source may be another", path)
		return
	}
	s.gap = true
	found := finding.Finding{
		Rule: finding.SourceMissing, Severity: finding.Error, Key: path, At: written.At, Label: "not in this repository", Symptom: symptom,
		Message: fmt.Sprintf("%s will not be deployed: %s does not exist", s.about.Name(), path),
		Fix:     "correct the path, which starts at the top of the repository",
	}
	if isSlip {
		meant := source.Relative(place.Root, near)
		found.Fix = "did you mean " + meant + "?"
		found.Edits = s.retyped(written.At, path, strings.Replace(path, source.Relative(place.Root, place.Path), meant, 1))
	}
	if guess != nil {
		found = found.Doubted(*guess)
	} else if onOtherBranch {
		found = found.Doubted(manifest.Note{Text: "it follows " + from.Revision + ", which may have other folders than this branch"})
	}
	s.Report(found)
}

// NearestPath corrects the first name of a path that does not exist, if the rest then does.
func (s *Site) NearestPath(root, path string) (string, bool) {
	if !source.Within(root, path) {
		return "", false
	}
	names := strings.Split(source.Relative(root, path), "/")
	for i, name := range names {
		dir := filepath.Join(root, filepath.Join(names[:i]...))
		if !s.Files.Exists(filepath.Join(dir, name)) {
			near, ok := manifest.Closest(name, s.Files.Names(dir))
			corrected := filepath.Join(dir, near, filepath.Join(names[i+1:]...))
			return corrected, ok && s.Files.Exists(corrected)
		}
	}
	return "", false
}

// NoteRevision says that the files here stand in for a revision at which a source is pinned.
func (s *Site) NoteRevision(from Source, at manifest.Position) {
	if from.IsPinned() && !from.Artifact {
		s.Leave(at, "it stays at %s, and these files are judged in its place", from.Revision)
	}
}

// Checkout returns the top of a source that is not the working copy.
func (s *Site) Checkout(from Source, path string) (string, error) {
	switch {
	case from.URL == "" || from.Artifact:
		return "", Unknownf("%s is not in this repository, and its source is not in the input", path)
	case remote.IsLocal(from.URL):
		return "", Unknownf("%s is a folder in the cluster", from.URL)
	case placeholder.In(from.URL):
		return "", Unknownf("its repository is filled in later")
	}
	return s.Remotes.Checkout(s.Context(), remote.Repository{URL: from.URL, Ref: from.Revision, Submodules: true})
}
