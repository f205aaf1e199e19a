package deploy

import (
	"context"
	"errors"
	"slices"
	"time"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/plan/roots"
	"landfall/internal/secret"
)

// ErrRefused says that some objects failed. Plan.Changes has the cause of each.
var ErrRefused = errors.New("some objects were refused")

// Plan is a render beside the cluster's present state.
type Plan struct {
	client  *kube.Client
	options Options
	// decrypted says that the render decrypted something.
	decrypted  bool
	passedOver []string
	charts     *chartCluster
	// standsIn says that live text has taken the place of some that a chart made up.
	standsIn bool

	items   []*item // to apply, in order
	skipped []*item
	stale   []*item // owned, and no longer rendered
	index   map[identity]*item
	set     *applySet

	deadline  time.Time // of all waiting
	lastWrite time.Time

	// redactor stands before every text from the cluster.
	redactor *secret.Redactor
	// learned holds each item's secret values, as they were before this run and will be after it.
	learned map[*item][]string
}

// NewPlan prepares the objects. It sends no request.
func NewPlan(client *kube.Client, input Input, options Options) *Plan {
	p := &Plan{client: client, options: options, decrypted: input.Decrypted, index: map[identity]*item{}, redactor: secret.NewRedactor()}
	p.passedOver, p.charts, p.learned = input.PassedOver, input.charts, map[*item][]string{}
	for _, source := range input.Objects {
		it := newItem(source)
		it.release, p.items = p.charts.releaseOf(source), append(p.items, it)
	}
	markSecrets(p.items, input)
	p.learnSecrets()
	for _, it := range p.items {
		if it.generated["/metadata/name"] && it.runsOnce() { // the chart wants a new one each time
			it.rename(it.again.GetName())
		}
		it.admitHook(options.Hooks)
		it.Object = it.ref(it.source.Namespace())
		if it.State == Pending {
			if err := it.validate(); err != nil {
				it.fail(err)
			}
		}
	}
	p.setAsideSkipped()
	p.addRecords()
	sortForApply(p.items)
	return p
}

func (p *Plan) setAsideSkipped() {
	p.skipped = append(p.skipped, filter(p.items, func(it *item) bool { return it.Action == Skip })...)
	p.items = filter(p.items, func(it *item) bool { return it.Action != Skip })
}

// Objects returns the objects that would be applied.
func (p *Plan) Objects() []manifest.Object {
	var objects []manifest.Object
	for _, it := range p.items {
		if it.record == nil {
			objects = append(objects, it.source)
		}
	}
	return objects
}

// DryRun reads the cluster and asks it what each object would become. It
// changes nothing. An object that needs another of this run to exist first,
// such as its namespace, has its dry run during Apply.
func (p *Plan) DryRun(ctx context.Context) error {
	if len(p.items) == 0 {
		return roots.NoObjects("the input")
	}
	return p.run(ctx, p.resolve, p.readLive, p.skipMarked, p.succeedHelm, p.scheduleHooks, p.joinApplySet,
		p.keepGenerated, p.keepSecretFields, p.fillRecords, p.verifyAll, p.spareRecords, p.vetPruning)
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
	return len(filter(p.items, func(it *item) bool { return !it.verified && it.record == nil }))
}

// Warnings returns what the API server has warned of.
func (p *Plan) Warnings() []string {
	warnings := p.client.Warnings()
	for i, warning := range warnings {
		warnings[i] = p.Redact(warning)
	}
	return warnings
}

// changesOf leaves out landfall's own records, unless they are in trouble.
func changesOf(items []*item) (changes []Change) {
	for _, it := range items {
		if !it.isRecord() || it.Err != nil {
			changes = append(changes, it.Change)
		}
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
