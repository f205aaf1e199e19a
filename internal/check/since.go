package check

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// Since checks paths, and keeps only the findings that they did not have where HEAD forked from a git ref.
func (c *Checker) Since(ctx context.Context, paths []string, ref string) (*Result, error) {
	top, err := commonRepository(paths)
	if err != nil {
		return nil, err
	}
	commit, err := forkPoint(ctx, top, ref)
	if err != nil {
		return nil, err
	}
	after, err := c.Paths(ctx, paths)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "landfall-since-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	old := history{now: top, then: absolute(scratch)}
	if err := checkOut(ctx, top, commit, old.then); err != nil {
		return nil, err
	}
	before, err := c.checkHistory(ctx, old, paths, after)
	if err != nil {
		return nil, err
	}
	after.keepNew(before, old)
	after.Since.Ref, after.Since.Changes = ref, changes(before, after, old)
	return after, nil
}

func commonRepository(paths []string) (string, error) {
	top, _ := settings.Repository(absolute(paths[0]))
	for _, path := range paths {
		if own, ok := settings.Repository(absolute(path)); !ok || own != top || path == render.StdinPath {
			return "", manifest.Errorf(manifest.Position{}, "--since needs paths in one git repository, and %s is not", path)
		}
	}
	return top, nil
}

// history is a repository, and a copy of it as it was.
type history struct{ now, then string }

// earlier returns a path's place in the copy, if it was there.
func (h history) earlier(path string) (string, bool) {
	relative, ok := within(h.now, absolute(path))
	if _, err := os.Lstat(filepath.Join(h.then, relative)); !ok || err != nil {
		return path, false
	}
	return filepath.Join(h.then, relative), true
}

// current respells the paths of the copy in a text.
func (h history) current(text string) string {
	if h.then == "" {
		return text
	}
	return strings.ReplaceAll(text, h.then, h.now)
}

// checkHistory checks the copy as the paths were checked. What did not exist or did not render then had no findings.
func (c *Checker) checkHistory(ctx context.Context, old history, paths []string, after *Result) (*Result, error) {
	earlier := *c
	earlier.historic = true
	earlier.options.Dir, _ = old.earlier(c.options.Dir)
	flags := &earlier.options.Flags
	flags.Cluster = slices.Clone(flags.Cluster)
	for i, source := range flags.Cluster {
		flags.Cluster[i], _ = old.earlier(source)
	}
	for _, root := range after.Roots { // the settings may name images that git does not hold
		flags.Images = slices.Concat(flags.Images, slices.DeleteFunc(slices.Clone(root.Flags.Images), func(path string) bool {
			return slices.Contains(flags.Images, path)
		}))
	}
	var oldPaths []string
	for _, path := range paths {
		if path, ok := old.earlier(path); ok {
			oldPaths = append(oldPaths, path)
		}
	}
	roots, err := earlier.load(ctx, oldPaths)
	if errors.Is(err, ErrNoObjects) {
		return &Result{}, nil
	} else if err != nil {
		return nil, err
	}
	return earlier.run(ctx, roots, func(root *Root) bool {
		_, inOtherShard := slices.BinarySearch(after.elsewhere, old.current(root.Path))
		return !inOtherShard
	})
}

var lineNumbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\.\w+):\d+(:\d+)?|\bline \d+`) })

// keepNew drops the findings that were there before. A finding is still the
// same when its lines or its folder have moved, and new when it affects more roots.
func (r *Result) keepNew(before *Result, old history) {
	keyOf := func(found Finding) sameness {
		text := lineNumbers().ReplaceAllString(old.current(found.Message), "$1")
		return sameness{rule: found.Rule, severity: found.Severity, object: found.Object, task: found.Task, container: found.Container, text: text}
	}
	known := map[sameness]int{}
	for _, found := range before.Findings {
		known[keyOf(found)] += len(found.Roots)
	}
	remaining := map[sameness]bool{}
	r.Since = &Comparison{}
	r.Findings = slices.DeleteFunc(r.Findings, func(found Finding) bool {
		key := keyOf(found)
		remaining[key] = true
		if found.Severity == finding.Warning && known[key] == 0 { // an error that is now in doubt is no news
			key.severity = finding.Error
			remaining[key] = true
		}
		if known[key] < len(found.Roots) {
			return false
		}
		known[key] -= len(found.Roots)
		r.Since.Known++
		return true
	})
	for _, found := range r.Accepted {
		remaining[keyOf(found)] = true
	}
	for _, found := range before.Findings {
		if !remaining[keyOf(found)] && len(r.elsewhere) == 0 {
			r.Since.Cleared++
		}
	}
}
