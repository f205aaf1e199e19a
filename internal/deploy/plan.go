package deploy

import (
	"context"
	"errors"
	"slices"
	"time"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// ErrRefused says that some objects failed. Plan.Changes has the cause of each.
var ErrRefused = errors.New("some objects were refused")

// Plan is a render beside the cluster's present state.
type Plan struct {
	client  *kube.Client
	options Options
	// decrypted says that the render decrypted something.
	decrypted bool

	items   []*item // to apply, in order
	skipped []*item
	stale   []*item // owned, and no longer rendered
	index   map[identity]*item
	set     *applySet

	deadline  time.Time // of all waiting
	lastWrite time.Time

	// redactor stands before every text from the cluster.
	redactor *secret.Redactor
}

// NewPlan prepares the objects. It sends no request.
func NewPlan(client *kube.Client, input Input, options Options) *Plan {
	p := &Plan{client: client, options: options, decrypted: input.Decrypted, index: map[identity]*item{}, redactor: secret.NewRedactor()}
	for _, source := range input.Objects {
		p.items = append(p.items, newItem(source))
	}
	markSecrets(p.items, input)
	p.learnSecrets()
	for _, it := range p.items {
		it.Object = it.ref(it.source.Namespace())
		if decideHook(it, options.Hooks); it.State == Pending {
			if err := it.validate(); err != nil {
				it.fail(err)
			}
		}
	}
	p.skipped = filter(p.items, func(it *item) bool { return it.Action == Skip })
	p.items = filter(p.items, func(it *item) bool { return it.Action != Skip })
	sortForApply(p.items)
	return p
}

// Objects returns the objects that would be applied.
func (p *Plan) Objects() []manifest.Object {
	objects := make([]manifest.Object, len(p.items))
	for i, it := range p.items {
		objects[i] = it.source
	}
	return objects
}

// DryRun reads the cluster and asks it what each object would become. It
// changes nothing. An object that needs another of this run to exist first,
// such as its namespace, has its dry run during Apply.
func (p *Plan) DryRun(ctx context.Context) error {
	if len(p.items) == 0 {
		return noObjects("the input")
	}
	return p.run(ctx, p.resolve, p.readLive, p.joinApplySet, p.keepGenerated, p.verifyAll)
}

// run takes steps until one fails, or leaves an object that has.
func (p *Plan) run(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := p.refused(); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return p.explainFault(err)
		}
	}
	return p.refused()
}

func (p *Plan) refused() error {
	hasFailed := func(it *item) bool { return it.Err != nil }
	if slices.ContainsFunc(p.items, hasFailed) || slices.ContainsFunc(p.stale, hasFailed) {
		return ErrRefused
	}
	return nil
}

// Changes returns the fate of every object so far, in the order of applying.
func (p *Plan) Changes() []Change {
	return changesOf(slices.Concat(p.skipped, p.items, p.stale))
}

// Unverified counts the objects whose dry run has to wait for others to be applied.
func (p *Plan) Unverified() int {
	return len(filter(p.items, func(it *item) bool { return !it.verified }))
}

// Warnings returns what the API server has warned of.
func (p *Plan) Warnings() []string {
	warnings := p.client.Warnings()
	for i, warning := range warnings {
		warnings[i] = p.Redact(warning)
	}
	return warnings
}

func changesOf(items []*item) []Change {
	changes := make([]Change, len(items))
	for i, it := range items {
		changes[i] = it.Change
	}
	return changes
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}
