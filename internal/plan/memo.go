package plan

import (
	"slices"
	"sync"
	"sync/atomic"

	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/source"
)

// A memo renders each recipe once for one set of files, and takes over the renderings
// of another set where no file that they read differs.
type memo struct {
	*renderings
	// earlier are those of the files without edits, and of the last edits.
	earlier []inheritance
	first   *renderings
	latest  *atomic.Pointer[renderings]
}

type renderings struct {
	files   *source.FS
	pending once.Map[render.Key, *kept]
	done    sync.Map // render.Key to *kept
}

type kept struct {
	*rendering
	inputs func() render.Inputs
}

type inheritance struct {
	*renderings
	changed []string
}

func newMemo(files *source.FS) *memo {
	own := &renderings{files: files}
	return &memo{renderings: own, first: own, latest: new(atomic.Pointer[renderings])}
}

// on returns the memo of the same files under other edits.
func (m *memo) on(files *source.FS) *memo {
	next := &memo{renderings: &renderings{files: files}, first: m.first, latest: m.latest}
	for _, earlier := range []*renderings{m.first, m.latest.Swap(next.renderings)} {
		if earlier != nil {
			next.earlier = append(next.earlier, inheritance{earlier, files.Changed(earlier.files)})
		}
	}
	return next
}

func (m *memo) get(renderer *render.Renderer, recipe render.Recipe, compute func() *rendering) *rendering {
	key := recipe.Key()
	result, _ := m.pending.Do(key, func() (*kept, error) {
		result := m.inherited(key)
		if result == nil {
			result = &kept{compute(), sync.OnceValue(func() render.Inputs { return renderer.Inputs(recipe) })}
		}
		m.done.Store(key, result)
		return result, nil
	})
	return result.rendering
}

func (m *memo) inherited(key render.Key) *kept {
	for _, earlier := range m.earlier {
		if found, ok := earlier.done.Load(key); ok && !slices.ContainsFunc(earlier.changed, found.(*kept).inputs().MayRead) {
			return found.(*kept)
		}
	}
	return nil
}
