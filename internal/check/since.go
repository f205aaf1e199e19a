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
	old := history{now: top, then: settings.Resolved(scratch)}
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
	top, _ := settings.Repository(settings.Resolved(paths[0]))
	for _, path := range paths {
		if own, ok := settings.Repository(settings.Resolved(path)); !ok || own != top || path == render.StdinPath {
			return "", manifest.Errorf(manifest.Position{}, "--since needs paths in one git repository, and %s is not", path)
		}
	}
	return top, nil
}

// history is a repository, and a copy of it as it was.
type history struct{ now, then string }

// earlier returns a path's place in the copy, if it was there.
func (h history) earlier(path string) (string, bool) {
	relative, ok := settings.Within(h.now, settings.Resolved(path))
	if _, err := os.Lstat(filepath.Join(h.then, relative)); !ok || err != nil {
		return path, false
	}
	return filepath.Join(h.then, relative), true
}

// earlierValues returns values files as they were. One that the change adds is left out.
func (h history) earlierValues(files []string) []string {
	var then []string
	for _, file := range files {
		_, inRepository := settings.Within(h.now, settings.Resolved(file))
		if path, existed := h.earlier(file); existed || !inRepository {
			then = append(then, path)
		}
	}
	return then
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
	chart := &earlier.options.Render.Chart
	chart.ValuesFiles = old.earlierValues(chart.ValuesFiles)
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
	if errors.Is(err, errNoObjects) {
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

// timeless is equal for a finding before and after a change that moves its lines or its folder.
func (h history) timeless(found Finding) sameness {
	key := topic(found)
	key.severity, key.text = found.Severity, lineNumbers().ReplaceAllString(h.current(found.Message), "$1")
	return key
}

// topic is equal for findings that say the same of a container, in whatever words.
func topic(found Finding) sameness {
	key := sameness{rule: found.Rule, object: found.Object, task: found.Task, container: found.Container}
	if found.Pod == nil {
		key.text = found.Message // it may have no object to go by
	}
	return key
}

// keepNew drops the findings that were there before. One that affects more roots than it did is new.
func (r *Result) keepNew(before *Result, old history) {
	r.Since = &Comparison{}
	remaining := map[sameness]bool{}
	for _, found := range slices.Concat(r.Findings, r.Accepted) {
		remaining[topic(found)], remaining[old.timeless(found)] = true, true
	}
	known := map[sameness]int{}
	for _, found := range before.Findings {
		known[old.timeless(found)] += len(found.Roots)
		// A shard cannot tell a finding that is gone from one that moved to another shard.
		if !remaining[topic(found)] && !remaining[old.timeless(found)] && len(r.elsewhere) == 0 {
			r.Since.Cleared++
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(found Finding) bool {
		key := old.timeless(found)
		if known[key] < len(found.Roots) {
			return false
		}
		known[key] -= len(found.Roots)
		r.Since.Known++
		return true
	})

	// What could not be read stays: it may hide a new finding.
	unknowable := map[[3]string]bool{}
	for _, item := range before.Unchecked {
		unknowable[[3]string{item.Object, old.current(item.At.File()), old.current(item.Reason)}] = true
	}
	r.Unchecked = slices.DeleteFunc(r.Unchecked, func(item Unchecked) bool {
		return !item.Blocking && unknowable[[3]string{item.Object, item.At.File(), item.Reason}]
	})
}
