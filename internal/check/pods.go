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
	"landfall/internal/predict"
	"landfall/internal/secret"
	"landfall/internal/workload"
	"landfall/internal/workload/controllers"
)

// A batch is what is examined in one piece: the pods of a run, or else one pod.
type batch struct {
	verdict *verdict
	server  *admit.Server
	node    *node.Node
	links   *links.Unit
	pods    []*Pod
	// twin is the first batch that is the same in all that matters, and stands for this one.
	twin *batch

	findings, predicted    []Finding
	unchecked, unpredicted []finding.Unchecked
}

// judge returns the verdict on each unit, and the distinct pods.
func (c *Checker) judge(ctx context.Context, made *plan.Plan, units []*plan.Unit) ([]*verdict, []*Pod, error) {
	namesakes := namesakesIn(made.Units)
	hasDeployers := slices.ContainsFunc(made.Clusters, func(one *plan.Cluster) bool { return one.Name != "" })
	verdicts, batches := make([]*verdict, len(units)), make([][]*batch, len(units))
	makers := controllers.New(func() (objects []manifest.Object) {
		for _, unit := range made.Units {
			objects = append(objects, unit.Judged...)
		}
		return objects
	})
	tree := links.New(made, c.Files())
	err := parallel.Each(ctx, len(units), func(i int) (err error) {
		v := &verdict{unit: units[i], amongDeployers: hasDeployers}
		verdicts[i] = v
		v.images, err = c.Images(v.unit)
		if err != nil {
			return err
		}
		v.add(v.unit.Findings, v.unit.Unchecked)
		v.updates = c.updatesOf(ctx, v, namesakes)
		fault := parallel.Guard(func() error {
			batches[i] = c.expand(ctx, v, tree, makers)
			return nil
		})
		if fault != nil {
			v.unchecked = append(v.unchecked, finding.Unchecked{At: v.unit.Entry(), Reason: fault.Error(), Blocking: true})
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	pods, err := c.examine(ctx, slices.Concat(batches...))
	return verdicts, pods, err
}

// expand turns the objects of a unit into pods.
func (c *Checker) expand(ctx context.Context, v *verdict, tree *links.Tree, makers *controllers.Set) []*batch {
	unit := v.unit
	if len(unit.Judged) == 0 {
		return nil
	}
	server := admit.New(unit.View, c.options.Admission...)
	server.StandingOf = func(object manifest.Object) admit.Standing {
		standing := v.standingOf(object)
		standing.Fleeting = v.updates.doubtOf(object)
		if secrets := c.options.Plan.Render.Secrets; secrets.Used() {
			standing.IsSecret = secrets.HasDecrypted
		}
		return standing
	}
	server.OldOf = v.updates.oldOf
	v.add(server.Findings(), server.Unchecked())
	v.add(secret.Ciphertext(unit.Judged, unit.Courier), nil)
	linked := tree.Unit(unit)
	v.link(linked.Objects())
	host := node.Options{Cluster: unit.View, Images: v.images, MayGainKeys: linked.MayGainKeys}
	if unit.Settings != nil {
		host.Storage = unit.Settings.Storage
	}
	worker := node.New(host)
	var batches []*batch
	var run *workload.Run
	stored := v.store(server, c.options.Schemas.Sources(ctx, unit.Flags.Schemas, unit.Flags.Offline))
	for _, expanded := range c.podsOf(ctx, v, stored, makers) {
		v.add(v.inSamples(slices.DeleteFunc(expanded.Findings, v.isUndecodable)), expanded.Unchecked)
		for _, pod := range expanded.Pods {
			if pod.Run == nil || pod.Run != run {
				batches, run = append(batches, &batch{verdict: v, server: server, node: worker, links: linked}), pod.Run
			}
			last := batches[len(batches)-1]
			last.pods = append(last.pods, &Pod{Workload: pod, Units: []*plan.Unit{unit}})
		}
	}
	return batches
}

// podsOf returns the pods that the controllers make of a unit's stored objects.
func (c *Checker) podsOf(ctx context.Context, v *verdict, objects []manifest.Object, makers *controllers.Set) []workload.Result {
	unit := v.unit
	options := workload.Options{Namespace: unit.Namespace, Requester: requesterOf(unit), Loose: unit.IsLoose(), Cluster: unit.View}
	sources := controllers.Sources{Bundles: bundles{v.images, c.options.Images.Cache}}
	if remotes := c.options.Plan.Render.Remotes; remotes != nil {
		sources.Remote = remotes
	}
	return makers.Expand(ctx, objects, options, sources)
}

// examine takes each batch through the remaining stages, hands what it found to its unit, and returns the distinct pods.
// Admission and the node look at a unit's other objects, so they see every batch. Prediction sees one of each set of twins.
func (c *Checker) examine(ctx context.Context, batches []*batch) ([]*Pod, error) {
	err := parallel.Each(ctx, len(batches), func(i int) error {
		b := batches[i]
		b.attempt(&b.unchecked, func() { b.admit(); b.prepare(ctx); b.link() })
		return nil
	})
	if err != nil {
		return nil, err
	}
	distinct, err := matchTwins(ctx, batches)
	if err == nil && c.options.StopAfter == Prediction {
		err = parallel.Each(ctx, len(distinct), func(i int) error {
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

// handOver gives the unit all that was found of the batch, in terms of its twin's pods.
func (b *batch) handOver() {
	v := b.verdict
	for _, pod := range b.twin.pods {
		pod.Units = appendUnit(pod.Units, v.unit)
	}
	for _, pod := range b.pods {
		v.notices = append(v.notices, pod.Verdict.Notices...)
	}
	for _, found := range b.findings {
		found.Pod = b.twin.pods[slices.Index(b.pods, found.Pod)]
		v.findings = append(v.findings, found)
	}
	v.findings = append(v.findings, b.twin.predicted...)
	v.unchecked = append(append(v.unchecked, b.unchecked...), b.twin.unpredicted...)
}

// attempt runs a stage. If that panics, the batch's pods are listed as unchecked.
func (b *batch) attempt(unchecked *[]finding.Unchecked, stage func()) {
	if err := parallel.Guard(func() error { stage(); return nil }); err != nil {
		first := b.pods[0].Workload
		*unchecked = append(*unchecked, finding.Unchecked{Object: first.Ref, At: first.Owner.At, Reason: err.Error(), Blocking: true})
	}
}

func (b *batch) record(pod *Pod, findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, found := range findings {
		b.findings = append(b.findings, Finding{Finding: b.weighed(pod, found), Pod: pod})
	}
	b.unchecked = append(b.unchecked, unchecked...)
}

// weighed makes a warning of an error that rests on what the cluster lacks, where not all of the cluster is known.
func (b *batch) weighed(pod *Pod, found finding.Finding) finding.Finding {
	unit := b.verdict.unit
	lacks := found.Rule == finding.MissingReference || found.Rule == finding.Refused && pod.Verdict.LacksGrant
	switch policy := pod.Verdict.Policy; {
	case found.Severity != finding.Error:
	case pod.Verdict.UnknownChange != nil:
		return found.Doubted(*pod.Verdict.UnknownChange)
	case lacks && b.verdict.templated[pod.Workload.Ref]:
		return found.Doubted(manifest.Note{Text: "its Template, or the namespace in which that is processed, may hold what it lacks"})
	case lacks && unit.Partial:
		return found.Doubted(manifest.Note{Text: "a part of its root was not rendered, and may hold what it lacks"})
	case found.Rule == finding.Refused && pod.Verdict.Doubt(pod.Workload) != nil:
		return found.Doubted(*pod.Verdict.Doubt(pod.Workload))
	case found.Rule == finding.Refused && policy != nil && unit.View.IsForeign(policy.Entry):
		return found.Doubted(manifest.Note{At: policy.Entry.Nearest("metadata", "name"), Text: "nothing says which cluster " + policy.Entry.Ref() + " is for"})
	}
	return found
}

func (b *batch) admit() {
	for _, pod := range b.pods {
		pod.Verdict = &admit.Verdict{Outcome: admit.Undecided, Pod: pod.Workload.Manifest}
	}
	for _, pod := range b.pods {
		pod.Verdict = b.server.Admit(pod.Workload)
		if pod.Verdict.Mutated != nil {
			*pod.Workload = *pod.Verdict.Mutated // in place, since the other pods of its run point at it
		}
		findings := pod.Verdict.Findings
		if pod.Verdict.Policy == nil && !pod.Verdict.LacksGrant {
			findings = slices.DeleteFunc(slices.Clone(findings), b.verdict.repeatsOwner)
		}
		b.record(pod, findings, pod.Verdict.Unchecked)
	}
}

func (b *batch) prepare(ctx context.Context) {
	for _, pod := range b.pods {
		if pod.Verdict.Runs() {
			pod.OnNode = b.node.Prepare(ctx, pod.Workload, pod.Verdict)
			b.record(pod, pod.OnNode.Findings, pod.OnNode.Unchecked)
		}
	}
}

func (b *batch) predict(ctx context.Context) {
	prepared := make([]*node.Pod, len(b.pods))
	for i, pod := range b.pods {
		prepared[i] = pod.OnNode
	}
	for i, result := range predict.Run(ctx, prepared) {
		b.pods[i].Followed = result.Followed
		for _, found := range result.Findings {
			if doubt := b.pods[i].Verdict.UnknownChange; doubt != nil && found.Severity == finding.Error {
				found = found.Doubted(*doubt)
			}
			b.predicted = append(b.predicted, Finding{Finding: found, Pod: b.pods[i]})
		}
		b.unpredicted = append(b.unpredicted, result.Unchecked...)
	}
}
