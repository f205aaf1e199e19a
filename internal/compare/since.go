// Package compare sets two results side by side: which findings are new, which containers have another
// identity and, for a Review, how each object differs and what follows from that.
package compare

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
	"landfall/internal/source"
)

// Since checks paths, and keeps only the findings that they did not have where HEAD forked from a git ref.
// The folder cache may lie in the repository.
func Since(ctx context.Context, checker *check.Checker, paths []string, ref, cache string) (result *check.Result, err error) {
	err = withSides(ctx, checker, paths, ref, cache, func(s *sides) error {
		after, err := s.current.Whole(ctx, s.made, paths)
		if err == nil {
			err = s.judgeEarlier(ctx, after, inShardOf(after))
		}
		result = s.result
		return err
	})
	return result, err
}

// sides are a commit and the working tree: their plans, and then their checks. result has what is new.
type sides struct {
	ref                   string
	past, current         *check.Checker
	earlier, made         *plan.Plan
	before, after, result *check.Result
}

// withSides plans both sides, and calls use while the commit can still be read.
func withSides(ctx context.Context, checker *check.Checker, paths []string, ref, cache string, use func(*sides) error) error {
	top, err := commonRepository(paths)
	if err != nil {
		return err
	}
	id, err := source.ForkPoint(ctx, top, ref)
	if err != nil {
		return err
	}
	made, err := checker.Plan(ctx, paths) // first, so that the commit can take over its renderings
	if err != nil {
		return err
	}
	if cache != "" {
		cache = source.Resolved(cache)
	}
	commit, done, err := checker.Files().AtCommit(ctx, top, id, cache)
	if err != nil {
		return err
	}
	defer done()
	then := checker.At(commit)
	earlier, err := planEarlier(ctx, then, paths)
	if err != nil {
		return err
	}
	if changesPolicy(earlier, made) {
		checker, then = checker.Widened(), then.Widened()
		made, earlier, err = planReach(ctx, checker, then, paths, top)
		if err != nil {
			return err
		}
	}
	return use(&sides{ref: ref, past: then, current: checker.Updating(earlier), earlier: earlier, made: made})
}

// judgeEarlier judges some units of the commit, and compares that with the check of the working tree.
func (s *sides) judgeEarlier(ctx context.Context, after *check.Result, wanted func(*plan.Unit) bool) error {
	before, err := s.past.Planned(ctx, s.earlier, wanted)
	if err != nil {
		return err
	}
	removed := func(unit *plan.Unit, id manifest.ID) bool { return before.Plan.Has(unit.Cluster.Name, id) }
	result := onlyNew(before, after.WithAbsent(removed, manifest.Note{Text: "this change removes it"}))
	result.Since.Ref, result.Since.Changes = s.ref, Identities(before, after)
	result.Unchecked = append(result.Unchecked, unexamined(result, s.current.Files(), s.past.Files())...)
	s.before, s.after, s.result = before, after, result
	return nil
}

func commonRepository(paths []string) (string, error) {
	top, _ := source.Repository(source.Resolved(paths[0]))
	for _, path := range paths {
		if own, ok := source.Repository(source.Resolved(path)); !ok || own != top || path == render.StdinPath {
			return "", manifest.Errorf(manifest.Position{}, "--since needs paths in one git repository, and %s is not", path)
		}
	}
	return top, nil
}

// planEarlier plans the paths of a commit. What did not exist or did not render then deployed nothing.
func planEarlier(ctx context.Context, checker *check.Checker, paths []string) (*plan.Plan, error) {
	existing := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !checker.Files().Exists(source.Resolved(path)) })
	made, err := checker.Plan(ctx, existing)
	if errors.Is(err, roots.ErrNoObjects) {
		return &plan.Plan{}, nil
	}
	return made, err
}

// inShardOf tells the earlier units that a result did not leave to another shard.
func inShardOf(after *check.Result) func(*plan.Unit) bool {
	inOtherShard := map[string]bool{}
	for _, unit := range after.Plan.Units {
		inOtherShard[unit.Path] = true
	}
	for _, unit := range after.Units {
		delete(inOtherShard, unit.Path)
	}
	return func(unit *plan.Unit) bool { return !inOtherShard[unit.Path] }
}

// A lastingKey is equal for a finding before and after a change that moves its lines or its folder.
type lastingKey struct {
	finding.Identity
	severity finding.Severity
}

func lasting(found check.Finding) lastingKey {
	key := lastingKey{found.Identity(), found.Severity}
	if found.Object == "" { // it has only its file to go by
		key.Object = filepath.Base(found.At.File())
	}
	return key
}

// topic is equal for findings that say the same of a container, whichever field or call they are about.
func topic(found check.Finding) finding.Identity {
	identity := lasting(found).Identity
	if found.Pod != nil {
		identity.Key = ""
	}
	return identity
}

// onlyNew returns a result without the findings that were there before. One that affects more units than it did is new.
func onlyNew(before, after *check.Result) *check.Result {
	result := new(*after)
	result.Since = &check.Comparison{}
	if len(after.Units) == len(after.Plan.Units) { // a shard cannot tell a finding that is gone from one that moved to another shard
		result.Since.Cleared = len(cleared(before, after))
	}
	known := map[lastingKey]int{}
	for _, found := range before.Findings {
		known[lasting(found)] += len(found.Units)
	}
	result.Findings = slices.DeleteFunc(slices.Clone(after.Findings), func(found check.Finding) bool {
		key := lasting(found)
		if known[key] < len(found.Units) {
			return false
		}
		known[key] -= len(found.Units)
		result.Since.Known++
		return true
	})

	// What could not be read stays: it may hide a new finding.
	unknowable := map[[3]string]bool{}
	for _, item := range before.Unchecked {
		unknowable[[3]string{item.Object, item.At.File(), item.Reason}] = true
	}
	result.Unchecked = slices.DeleteFunc(slices.Clone(after.Unchecked), func(item check.Unchecked) bool {
		return !item.Blocking && unknowable[[3]string{item.Object, item.At.File(), item.Reason}]
	})
	return result
}

// unexamined lists the units that the change touches, and none of whose objects could be judged for a fault that is not new.
func unexamined(result *check.Result, now, then *source.FS) (items []check.Unchecked) {
	told := map[*plan.Unit]bool{}
	for _, found := range result.Findings {
		for _, unit := range found.Units {
			told[unit] = told[unit] || found.Severity == finding.Error
		}
	}
	isChanged := func(path string) bool {
		file, err := now.Read(path)
		old, oldErr := then.Read(path)
		return err == nil && (oldErr != nil || !bytes.Equal(file.Text, old.Text))
	}
	for _, unit := range result.Units {
		failed := slices.ContainsFunc(unit.Findings, func(found finding.Finding) bool {
			return found.Rule == finding.BuildFailed && found.Severity == finding.Error
		})
		if !failed || len(unit.Judged) > 0 || told[unit] {
			continue
		}
		files := possibleInputs(unit, now)
		if i := slices.IndexFunc(files, isChanged); i >= 0 {
			items = append(items, check.Unchecked{Units: []*plan.Unit{unit}, Unchecked: finding.Unchecked{
				At: manifest.WholeFile(files[i]), Reason: "this file has changed, and its root still does not build", Blocking: true,
			}})
		}
	}
	return items
}

// possibleInputs has the files beside each kustomization too, since one that cannot be read names none.
func possibleInputs(unit *plan.Unit, files *source.FS) []string {
	paths := slices.Clone(unit.Inputs().Files)
	for _, dir := range unit.Inputs().Kustomizations {
		for _, name := range files.Names(dir) {
			if render.IsManifestName(name) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}
