package check

import (
	"cmp"
	"context"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/finding"
	"landfall/internal/links"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/parallel"
	"landfall/internal/plan"
	"landfall/internal/secret"
	"landfall/internal/workload"
	"landfall/internal/workload/controllers"
)

// A judge takes units of one plan through the stages, and holds what they share.
type judge struct {
	*Checker
	namesakes    func() byID
	hasDeployers bool
	makers       *controllers.Set
	tree         *links.Tree
	// pool serves units and their batches alike, so that the last large unit still has every core.
	pool parallel.Pool
}

func (c *Checker) newJudge(made *plan.Plan) *judge {
	return &judge{
		Checker: c, namesakes: namesakesIn(made.Units), tree: links.New(made, c.Files()), pool: parallel.NewComputing(),
		hasDeployers: slices.ContainsFunc(made.Clusters, func(one *plan.Cluster) bool { return one.Name != "" }),
		makers: controllers.New(func() (objects []manifest.Object) {
			for _, unit := range made.Units {
				objects = append(objects, unit.Judged...)
			}
			return objects
		}),
	}
}

// verdicts returns that on each unit, and the distinct pods.
func (j *judge) verdicts(ctx context.Context, units []*plan.Unit) ([]*verdict, []*Pod, error) {
	verdicts, batches := make([]*verdict, len(units)), make([][]*batch, len(units))
	err := j.pool.Each(ctx, len(units), func(i int) (err error) {
		v := &verdict{unit: units[i], amongDeployers: j.hasDeployers}
		verdicts[i] = v
		v.images, err = j.Images(v.unit)
		if err != nil {
			return err
		}
		v.add(v.unit.Findings, v.unit.Unchecked)
		v.updates = j.updatesOf(ctx, v, j.namesakes)
		fault := parallel.Guard(func() error {
			batches[i], err = j.land(ctx, v)
			return nil
		})
		if fault != nil {
			v.unchecked = append(v.unchecked, finding.Unchecked{At: v.unit.Entry(), Reason: fault.Error(), Blocking: true})
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	pods, err := j.predict(ctx, slices.Concat(batches...))
	return verdicts, pods, err
}

// land takes a unit as far as its pods on a node. Its server and links, which are large, end with the call.
func (j *judge) land(ctx context.Context, v *verdict) ([]*batch, error) {
	unit := v.unit
	if len(unit.Judged) == 0 {
		return nil, nil
	}
	server := j.serverOf(v)
	v.add(server.Vet())
	v.add(secret.Ciphertext(unit.Judged, unit.Courier), nil)
	linked := j.tree.Unit(unit)
	v.link(linked.Objects())
	stored := v.store(server, j.options.Schemas.Sources(ctx, unit.Flags.Schemas, unit.Flags.Offline))
	batches := batchesOf(v, j.podsOf(ctx, v, stored))

	surroundings := node.Options{Cluster: unit.View, Images: v.images, MayGainKeys: linked.MayGainKeys()}
	if unit.Settings != nil {
		surroundings.Storage = unit.Settings.Storage
	}
	host := node.New(surroundings)
	return batches, j.pool.Each(ctx, len(batches), func(i int) error {
		b := batches[i]
		b.attempt(&b.unchecked, func() { b.admit(server); b.prepare(ctx, host); b.link(linked) })
		return nil
	})
}

func (j *judge) serverOf(v *verdict) *admit.Server {
	server := admit.New(v.unit.View, j.options.Admission...)
	server.StandingOf = func(object manifest.Object) admit.Standing {
		standing := v.standingOf(object)
		standing.Fleeting = v.updates.doubtOf(object)
		if secrets := j.options.Plan.Render.Secrets; secrets.Used() {
			standing.IsSecret = secrets.HasDecrypted
		}
		return standing
	}
	server.OldOf = v.updates.oldOf
	return server
}

// podsOf returns the pods that the controllers make of a unit's stored objects, and notes what they find.
func (j *judge) podsOf(ctx context.Context, v *verdict, objects []manifest.Object) []*workload.Pod {
	unit := v.unit
	options := workload.Options{Namespace: unit.Namespace, Requester: requesterOf(unit), Loose: unit.IsLoose(), Cluster: unit.View}
	sources := controllers.Sources{Bundles: bundles{v.images, j.options.Images.Cache}}
	if remotes := j.options.Plan.Render.Remotes; remotes != nil {
		sources.Remote = remotes
	}
	var pods []*workload.Pod
	for _, expanded := range j.makers.Expand(ctx, objects, options, sources) {
		v.add(v.inSamples(slices.DeleteFunc(expanded.Findings, v.isUndecodable)), expanded.Unchecked)
		pods = append(pods, expanded.Pods...)
	}
	return pods
}

// predict follows one of each set of twins, hands all that was found of each batch to its unit, and returns the distinct pods.
func (j *judge) predict(ctx context.Context, batches []*batch) ([]*Pod, error) {
	distinct, err := matchTwins(ctx, batches)
	if err == nil && j.options.StopAfter == Prediction {
		err = j.pool.Each(ctx, len(distinct), func(i int) error {
			b := distinct[i]
			b.attempt(&b.unpredicted, func() { b.predict(ctx) })
			return nil
		})
	}
	if err := cmp.Or(err, ctx.Err()); err != nil { // the stages have stopped part of the way
		return nil, err
	}
	var pods []*Pod
	for _, b := range batches {
		b.handOver()
		if b.twin == b {
			pods = append(pods, b.pods...)
		}
	}
	return pods, nil
}
