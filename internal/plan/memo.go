package plan

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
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
	// present is set if the renderings are those of the working tree, for a commit. It is their renderer.
	present *render.Renderer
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
			next.earlier = append(next.earlier, inheritance{renderings: earlier, changed: files.Changed(earlier.files)})
		}
	}
	return next
}

// inherit lets the memo of a commit take over what has been rendered of the working tree by now.
func (m *memo) inherit(present *memo, renderer *render.Renderer) {
	m.earlier = append(m.earlier, inheritance{present.renderings, present.files.Since(m.files), renderer})
}

func (m *memo) get(renderer *render.Renderer, recipe render.Recipe, compute func() *rendering) *rendering {
	key := recipe.Key()
	result, _ := m.pending.Do(key, func() (*kept, error) {
		result := m.inherited(key, renderer, recipe)
		if result == nil {
			result = &kept{compute(), sync.OnceValue(func() render.Inputs { return renderer.Inputs(recipe) })}
		}
		m.done.Store(key, result)
		return result, nil
	})
	return result.rendering
}

func (m *memo) inherited(key render.Key, renderer *render.Renderer, recipe render.Recipe) *kept {
	for _, earlier := range m.earlier {
		found, ok := earlier.done.Load(key)
		if !ok || slices.ContainsFunc(earlier.changed, found.(*kept).inputs().MayRead) {
			continue
		}
		// Between commits a link may have changed too, so the recipe must lead to the same files.
		if earlier.present == nil || found.(*kept).namesAllInputs(earlier.present) && slices.Equal(found.(*kept).inputs().All(), renderer.Inputs(recipe).All()) {
			return found.(*kept)
		}
	}
	return nil
}

// namesAllInputs is false if the rendering may have read, or missed, a file that its inputs do not cover.
func (k *kept) namesAllInputs(renderer *render.Renderer) bool {
	inputs := k.inputs()
	if k.err != nil && !isUnread(k.err) || renderer.Mention(render.Inputs{Charts: inputs.Charts}, "file://") {
		return false
	}
	errLink := errors.New("a link")
	for _, chart := range inputs.Charts {
		err := renderer.Files.Walk(chart, func(entry source.Entry) error {
			if entry.IsLink() {
				return errLink
			}
			return nil
		})
		if errors.Is(err, errLink) {
			return false
		}
	}
	if k.recipe.Reach == "" && k.restricted == nil && !renderer.Unrestricted { // each kustomization then reads only in its folder
		return true
	}
	// The configuration of a generator or a transformer may name further files.
	kustomizations := render.Inputs{Files: slices.DeleteFunc(slices.Clone(inputs.Files), func(path string) bool {
		return !slices.Contains(kustomize.FileNames(), filepath.Base(path))
	})}
	return !slices.ContainsFunc([]string{"generators", "transformers", "validators", "openapi"}, func(word string) bool { return renderer.Mention(kustomizations, word) })
}
