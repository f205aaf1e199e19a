package check

import (
	"cmp"
	"context"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/predict"
	"landfall/internal/render"
	"landfall/internal/secret"
	"landfall/internal/workload"
	"landfall/internal/workload/tekton"
)

// A unit is what is examined in one piece: the pods of a Tekton run, or else one pod.
type unit struct {
	root   *Root
	server *admit.Server
	node   *node.Node
	pods   []*Pod
	// twin is the first unit that is the same in all that matters, and stands for this one.
	twin *unit

	findings, predicted    []Finding
	unchecked, unpredicted []finding.Unchecked
}

// expand turns the objects of roots into pods. A task may be defined in any root of the tree.
func (c *Checker) expand(ctx context.Context, roots, tree []*Root) []*unit {
	library := tekton.NewLibrary(allObjects(tree))
	return gather(ctx, roots, func(root *Root) (units []*unit) {
		root.recordFailure(guarded(func() { units = c.expandRoot(ctx, root, library) }))
		return units
	})
}

func (c *Checker) expandRoot(ctx context.Context, root *Root, library *tekton.Library) []*unit {
	server := admit.New(root.Cluster)
	root.unchecked = append(root.unchecked, server.Unchecked()...)
	root.warnOfRestriction()
	root.addFindings(server.Findings())
	argo := secret.Argo{Decryption: root.Flags.ArgoCDDecryption, Dir: root.Path, Kustomization: root.Kind == render.Kustomization}
	root.addFindings(argo.Ciphertext(root.Objects, root.deployer))
	root.addFindings(undecodableSecrets(root.Objects))
	host := node.Options{Cluster: root.Cluster, Images: root.Images, Objects: root.Objects}
	if root.Settings != nil {
		host.Storage = root.Settings.Storage
	}
	worker := node.New(host)
	var units []*unit
	var run *workload.Run
	for _, expanded := range c.podsOf(ctx, root, library) {
		root.addFindings(expanded.Findings)
		root.unchecked = append(root.unchecked, expanded.Unchecked...)
		for _, pod := range expanded.Pods {
			root.addFindings(strayFields(pod))
			if pod.Run == nil || pod.Run != run {
				units, run = append(units, &unit{root: root, server: server, node: worker}), pod.Run
			}
			last := units[len(units)-1]
			last.pods = append(last.pods, &Pod{Workload: pod, Roots: []*Root{root}})
		}
	}
	return units
}

// podsOf returns the pods of Kubernetes' own controllers, and those of Tekton.
func (c *Checker) podsOf(ctx context.Context, root *Root, library *tekton.Library) []workload.Result {
	options := workload.Options{
		Namespace: root.Namespace, Requester: workload.Requester{User: root.Flags.As, Groups: root.Flags.AsGroups},
		Deployer: cmp.Or(root.declaration, root.deployer),
		Loose:    root.Kind == render.Manifests && !root.Named && root.deployer.Node == nil,
		Existing: root.given.Stored("PersistentVolumeClaim", "Task", "ClusterTask", "Pipeline", "StepAction"),
	}
	runs := tekton.Options{
		Options: options, Elsewhere: library, Bundles: bundles{root.Images, c.options.Images.Cache},
		Installation: tekton.Installation{Tekton: root.Cluster.Tekton(), OpenShift: root.Cluster.Platform == cluster.OpenShift},
	}
	if c.options.Render.Remotes != nil {
		runs.Remote = c.options.Render.Remotes
	}
	return []workload.Result{workload.Expand(root.Objects, options), tekton.Expand(ctx, root.Objects, runs)}
}

// examine takes each unit through the remaining stages, hands what it found to its root, and returns the distinct pods.
// Admission and the node look at a root's other objects, so they see every unit. Prediction sees one of each set of twins.
func (c *Checker) examine(ctx context.Context, units []*unit) []*Pod {
	inParallel(ctx, len(units), func(i int) {
		u := units[i]
		u.attempt(&u.unchecked, func() { u.admit(); u.prepare(ctx) })
	})
	if ctx.Err() != nil {
		return nil
	}
	distinct := matchTwins(ctx, units)
	if c.options.StopAfter == Prediction {
		inParallel(ctx, len(distinct), func(i int) {
			u := distinct[i]
			u.attempt(&u.unpredicted, func() { u.predict(ctx) })
		})
	}
	var pods []*Pod
	for _, u := range units {
		if u.handOver(); u.twin == u {
			pods = append(pods, u.pods...)
		}
	}
	return pods
}

// handOver gives the root all that was found of the unit, in terms of its twin's pods.
func (u *unit) handOver() {
	for _, pod := range u.twin.pods {
		pod.Roots = appendRoot(pod.Roots, u.root)
	}
	for _, found := range u.findings {
		found.Pod = u.twin.pods[slices.Index(u.pods, found.Pod)]
		u.root.findings = append(u.root.findings, found)
	}
	u.root.findings = append(u.root.findings, u.twin.predicted...)
	u.root.unchecked = append(append(u.root.unchecked, u.unchecked...), u.twin.unpredicted...)
}

// attempt runs a stage. If that panics, the unit's pods are listed as unchecked.
func (u *unit) attempt(unchecked *[]finding.Unchecked, stage func()) {
	if err := guarded(stage); err != nil {
		first := u.pods[0].Workload
		*unchecked = append(*unchecked, finding.Unchecked{Object: first.Ref, At: first.Owner.At, Reason: err.Error(), Blocking: true})
	}
}

func (u *unit) record(pod *Pod, findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, found := range findings {
		u.findings = append(u.findings, Finding{Finding: found, Pod: pod})
	}
	u.unchecked = append(u.unchecked, unchecked...)
}

func (u *unit) admit() {
	for _, pod := range u.pods {
		pod.Verdict = &admit.Verdict{Outcome: admit.Undecided, Pod: pod.Workload.Manifest}
	}
	for _, pod := range u.pods {
		pod.Verdict = u.server.Admit(pod.Workload)
		u.record(pod, pod.Verdict.Findings, pod.Verdict.Unchecked)
	}
}

func (u *unit) prepare(ctx context.Context) {
	for _, pod := range u.pods {
		if pod.Verdict.Runs() {
			pod.Node = u.node.Prepare(ctx, pod.Workload, pod.Verdict)
			u.record(pod, pod.Node.Findings, pod.Node.Unchecked)
		}
	}
}

func (u *unit) predict(ctx context.Context) {
	prepared := make([]*node.Pod, len(u.pods))
	for i, pod := range u.pods {
		prepared[i] = pod.Node
	}
	for i, result := range predict.Run(ctx, prepared) {
		u.pods[i].Followed = result.Followed
		for _, found := range result.Findings {
			u.predicted = append(u.predicted, Finding{Finding: found, Pod: u.pods[i]})
		}
		u.unpredicted = append(u.unpredicted, result.Unchecked...)
	}
}
