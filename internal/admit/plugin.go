package admit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/admit/schemas"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/workload"
)

// A Plugin returns the steps that it adds to one cluster's admission: none, if the cluster has nothing for it to do.
// It is called for each unit, so what is costly is done lazily, and kept for all.
type Plugin func(*cluster.View) []Step

// A Step looks at each object in one phase. Run is called from many goroutines.
type Step struct {
	Phase Phase
	Run   func(*Request) Response
}

// A Phase is a part of the way through the API server. Steps of one phase run in the order of their plugins.
type Phase int

// The phases, in order.
const (
	// Decoding sees each object as it was written, and no pod that a controller makes.
	Decoding Phase = iota
	// Templating is for what a policy does to the pod template of a controller. It sees each pod as that template has it.
	Templating
	// Defaulting is followed, for a pod, by the service account and the SCC or PodSecurityPolicy.
	Defaulting
	// Mutation is for policies and webhooks. A pod that they change meets the SCC or PodSecurityPolicy again.
	Mutation
	// Validation is the API's own. For a pod, Pod Security follows.
	Validation
	// Enforcement is for validating policies and quotas.
	Enforcement
	phases
)

// A Request is one object on its way in.
type Request struct {
	// Ref names, in reports, the object that the user wrote.
	Ref string
	// Namespace is where the object goes, if its kind has one.
	Namespace string
	User      workload.Requester
	// Old is what the cluster has, or is taken to have. It has no Node for a create.
	Old manifest.Object
	// Loose is true if nothing is known to deploy the object, which may then be a patch or a sample.
	Loose bool
	// Schemas has those of the kinds whose definitions are not in sight.
	Schemas schemas.Sources

	Standing

	// Source is set for a pod, after Decoding. Pod is that pod as the earlier steps have left it, and must not be changed.
	Source *workload.Pod
	Pod    *corev1.Pod

	object manifest.Object
}

// Standing is what is known of how an object gets to the server.
type Standing struct {
	// Partial is set if something else may complete the object, and Sample if it may be only for show. Each says why.
	Partial, Sample *manifest.Note
	// Unclaimed is true if a search found the object, and nothing is known to deploy it.
	Unclaimed bool
	// Fleeting is set if the old object may be gone by the time that this one comes, or may be another cluster's.
	Fleeting *manifest.Note
	// ServerSide is true if it is known to be sent by server-side apply, and ClientSide if its deployer may well use another way.
	ServerSide, ClientSide bool
	// ByHelm is true if it is part of a release.
	ByHelm bool
	// IsSecret, which is nil if nothing has been decrypted, knows a text that holds a decrypted value.
	IsSecret func(string) bool
}

// Written is Object, but for a pod it has only what the user or a policy has set.
func (r *Request) Written() manifest.Object {
	if r.Source != nil {
		return manifest.Object{Node: r.Source.Tree}
	}
	return r.object
}

// Object returns the object as the earlier steps have left it. Each field has the position of the line that set it, or of its nearest parent.
func (r *Request) Object() manifest.Object {
	if r.object.Node == nil {
		r.object.Node = treeOf(r.Pod).PlacedLike(r.Source.Tree)
	}
	return r.object
}

// podTrees goes by content, since overlays repeat most of their pods.
var podTrees once.Map[[sha256.Size]byte, *manifest.Node]

func treeOf(pod *corev1.Pod) *manifest.Node {
	text, _ := json.Marshal(pod) // it was decoded from JSON
	tree, _ := podTrees.Do(sha256.Sum256(text), func() (*manifest.Node, error) {
		tree, err := manifest.FromValue(json.RawMessage(text), manifest.Position{})
		return tree.Without("status"), err
	})
	return tree
}

// For returns a request of the same sender to create another object.
func (r *Request) For(object manifest.Object) Request {
	return Request{Ref: r.Ref, Namespace: r.Namespace, User: r.User, Loose: r.Loose, Standing: r.Standing, object: object}
}

// A Response is what one step makes of a request. The zero value lets it pass unchanged.
type Response struct {
	// Object is set if the step has changed it. Pod does instead for a pod whose new fields need no positions.
	Object *manifest.Node
	Pod    *corev1.Pod
	// Changes say who changed what.
	Changes []Change

	// Refusal, in the server's words, ends the object's way.
	Refusal string
	// Violations are the fields of a pod that it rests on, for fix.
	Violations []policy.Violation

	// The server fills in the subject of these, if they have none.
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Notices are what a policy says of an object that it admits.
	Notices []manifest.Note
	// Doubt is set if the step may have changed the object in a way that is not known. Later errors are then warnings.
	Doubt *manifest.Note
}

// A Change is a field that a policy has set or removed.
type Change struct {
	// Path leads from the object to the field, as for manifest.Node.Get.
	Path []string
	// By names the policy and its rule.
	By manifest.Note
}

// Field names the field in the changed object, with items by their names: spec.containers[web].image.
func (c Change) Field(object *manifest.Node) string {
	var field strings.Builder
	for _, step := range c.Path {
		if object.Is(manifest.List) {
			field.WriteString("[" + cmp.Or(object.Get(step, "name").String(), step) + "]")
		} else {
			field.WriteString("." + step)
		}
		object = object.Get(step)
	}
	return strings.TrimPrefix(field.String(), ".")
}

// Stored is the fate of one object at the API server.
type Stored struct {
	// Object is as far as it got.
	Object    manifest.Object
	Refused   bool
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	Notices   []manifest.Note
	Doubt     *manifest.Note
}

// Store takes an object that the user wrote through all phases. A Pod is only decoded: the rest is for Admit.
func (s *Server) Store(object manifest.Object, request Request) Stored {
	request.object, request.Standing, request.Old = object, s.StandingOf(object), s.OldOf(object)
	var stored Stored
	for phase := Decoding; phase < phases && (phase == Decoding || !object.Is("", "Pod")); phase++ {
		for _, step := range s.steps[phase] {
			response := step.Run(&request).about(request.Ref, "")
			stored.Findings, stored.Unchecked = append(stored.Findings, response.Findings...), append(stored.Unchecked, response.Unchecked...)
			stored.Notices, stored.Doubt = append(stored.Notices, response.Notices...), cmp.Or(stored.Doubt, response.Doubt)
			request.Partial = cmp.Or(request.Partial, response.Doubt)
			stored.Refused = stored.Refused || response.Refusal != ""
			request.object.Node = cmp.Or(response.Object, request.object.Node)
		}
		if stored.Refused {
			break
		}
	}
	stored.Object = request.object
	return stored
}

func (r Response) about(ref, task string) Response {
	r.Findings, r.Unchecked = slices.Clone(r.Findings), slices.Clone(r.Unchecked)
	for i, found := range r.Findings {
		if found.Object == "" {
			r.Findings[i].Object, r.Findings[i].Task = ref, task
		}
	}
	for i, item := range r.Unchecked {
		if item.Object == "" {
			r.Unchecked[i].Object, r.Unchecked[i].Task = ref, task
		}
	}
	return r
}

// runPhase takes the pod through the steps of one phase, and reports whether they changed it.
func (r *review) runPhase(phase Phase) (changed bool) {
	request := &Request{Ref: r.source.Ref, Namespace: r.namespace.name, User: r.source.Requester, Loose: r.source.MayBePatch, Source: r.source, Pod: r.Pod}
	request.Standing = r.StandingOf(r.source.Owner)
	if r.source.Owner.Is("", "Pod") {
		request.Old = r.OldOf(r.source.Owner)
	}
	for _, step := range r.steps[phase] {
		response := step.Run(request).about(r.source.Ref, r.source.TaskName())
		r.Findings, r.Unchecked = append(r.Findings, response.Findings...), append(r.Unchecked, response.Unchecked...)
		r.Notices, r.UnknownChange = append(r.Notices, response.Notices...), cmp.Or(r.UnknownChange, response.Doubt)
		r.Changes, r.Violations = append(r.Changes, response.Changes...), append(r.Violations, response.Violations...)
		if response.Refusal != "" && r.Runs() {
			r.Outcome, r.Message, r.Policy = Refused, response.Refusal, nil
		}
		switch {
		case response.Object != nil && r.adopt(response.Object):
			request.object.Node = response.Object
		case response.Pod != nil:
			r.Pod, request.object.Node = policy.Copy(response.Pod), nil
		default:
			continue
		}
		request.Source, request.Pod, changed = r.source, r.Pod, true
	}
	return changed
}

// adopt goes on with a pod that a step has changed, if it still is one.
func (r *review) adopt(tree *manifest.Node) bool {
	pod := &corev1.Pod{}
	if err := tree.Decode(pod); err != nil {
		r.undecided(manifest.Note{At: r.source.Owner.At, Text: "a policy makes something of it that is no pod: " + err.Error()})
		return false
	}
	r.Pod, r.source = policy.Copy(pod), r.source.WithTree(tree)
	r.Mutated = r.source
	return true
}

// mutate runs the built-in mutators again if a policy has changed the pod, as the server does.
func (r *review) mutate() {
	if !r.runPhase(Mutation) || !r.Runs() {
		return
	}
	earlier := r.Defaults
	r.Pod, r.Chain, r.Defaults = withAccountName(r.Pod), nil, nil
	r.take(r.setDefaults, r.addServiceAccount, r.applyPolicies)
	r.Defaults = append(r.Defaults, slices.DeleteFunc(slices.Clone(earlier), r.isOverruled)...)
}

// isOverruled reports whether a policy has changed a field that the SCC or PodSecurityPolicy had filled in.
func (r *review) isOverruled(d policy.Default) bool {
	field, _, _ := strings.Cut(d.Field, ".")
	return slices.ContainsFunc(r.Changes, func(change Change) bool { return slices.Contains(change.Path, field) })
}

func (r *review) changeTemplate() {
	if r.runPhase(Templating) {
		r.Pod = withAccountName(r.Pod)
	}
}

func (r *review) setDefaults() { r.runPhase(Defaulting) }
func (r *review) validate()    { r.runPhase(Validation) }
func (r *review) enforce()     { r.runPhase(Enforcement) }
