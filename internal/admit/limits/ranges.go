package limits

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Ranges is the admit.Plugin for LimitRanges.
func Ranges(view *cluster.View) []admit.Step {
	r := ranger{view}
	return []admit.Step{{Phase: admit.Defaulting, Run: r.setDefaults}, {Phase: admit.Enforcement, Run: r.enforce}}
}

type ranger struct{ view *cluster.View }

type limitRange struct {
	entry cluster.Entry
	typed *corev1.LimitRange
	doubt *manifest.Note
}

func (r ranger) rangesFor(request *admit.Request) (ranges []limitRange, unread []finding.Unchecked) {
	entries := listed(r.view, rangeKind, request)
	if len(entries) == 0 || request.Source != nil && (ruling.IsStoredPod(request) || hasBlankResources(request)) {
		return nil, nil
	}
	for _, entry := range entries {
		if typed, ok := ruling.Typed[*corev1.LimitRange](entry.Object); ok {
			ranges = append(ranges, limitRange{entry, typed, cmp.Or(ruling.Doubt(r.view, entry), injectorDoubt(request))})
		} else {
			unread = append(unread, ruling.Unreadable(entry))
		}
	}
	if request.Source != nil {
		doubtRivalDefaults(request.Pod, ranges)
	}
	return ranges, unread
}

// doubtRivalDefaults marks the ranges that fill in a pod differently, since the server takes them in no fixed order.
func doubtRivalDefaults(pod *corev1.Pod, ranges []limitRange) {
	sure := slices.DeleteFunc(slices.Clone(ranges), func(l limitRange) bool { return l.doubt != nil })
	if len(sure) < 2 {
		return
	}
	forward := withDefaults(pod, sure...)
	slices.Reverse(sure)
	if len(ruling.Changes(forward, withDefaults(pod, sure...), manifest.Note{})) == 0 {
		return
	}
	for i := range ranges {
		ranges[i].doubt = cmp.Or(ranges[i].doubt, &manifest.Note{At: sure[0].entry.At, Text: "several LimitRanges give different defaults, and any of them may win"})
	}
}

func withDefaults(pod *corev1.Pod, ranges ...limitRange) *corev1.Pod {
	filled, _ := ruling.OnPod(pod, func(a admission.Attributes) error {
		for _, l := range ranges {
			_ = limitranger.PodMutateLimitFunc(l.typed, a.GetObject().(*core.Pod)) // it has no way to fail
		}
		return nil
	})
	return cmp.Or(filled, pod)
}

// setDefaults leaves out those of a range that may not be in force, so that no later error rests on them.
func (r ranger) setDefaults(request *admit.Request) (response admit.Response) {
	if request.Source == nil {
		return response
	}
	ranges, _ := r.rangesFor(request)
	for _, l := range ranges {
		before := cmp.Or(response.Pod, request.Pod)
		after := withDefaults(before, l)
		l.refuseLowDefaults(&response, request, before, after)
		changes := ruling.Changes(before, after, manifest.Note{At: l.entry.Nearest("spec", "limits"), Text: ruling.Title(l.entry)})
		if l.doubt == nil && len(changes) > 0 {
			response.Pod, response.Changes = after, append(response.Changes, changes...)
		}
	}
	return response
}

// refuseLowDefaults says early what validation would, since that cannot tell where the limit came from.
func (l limitRange) refuseLowDefaults(response *admit.Response, request *admit.Request, before, after *corev1.Pod) {
	written := containersOf(before)
	for i, c := range containersOf(after) {
		for _, name := range slices.Sorted(maps.Keys(written[i].Resources.Requests)) {
			asked := c.Resources.Requests[name]
			limit, limited := c.Resources.Limits[name]
			if _, own := written[i].Resources.Limits[name]; own || !limited || asked.Cmp(limit) <= 0 {
				continue
			}
			ruling.Refuse(response, request, finding.Finding{
				Rule: finding.LimitExceeded, Container: c.ownName(request), Key: l.entry.Name() + " default " + string(name),
				Message: fmt.Sprintf("the API server will refuse the pod: it requests %s of %s, and the default limit is %s", &asked, name, &limit),
				At:      request.Source.At(c.path("requests", string(name))...), Label: "above the limit that it is given",
				Because: []manifest.Note{{At: l.bound(corev1.LimitTypeContainer, string(name), "default", "max"), Text: ruling.Title(l.entry) + " gives a container without a limit this one"}},
				Symptom: fmt.Sprintf("Pod %q is invalid: %s: Invalid value: %q: must be less than or equal to %s limit of %s",
					after.Name, fault.ServerPath(c.path("requests")), &asked, name, &limit),
				Fix: fmt.Sprintf("set the container's resources.limits.%s to %s or more, or request less", name, &asked),
			}, l.doubt)
		}
	}
}

// bound returns the place of a resource in the first of some fields that has it.
func (l limitRange) bound(of corev1.LimitType, resource string, fields ...string) manifest.Position {
	for _, field := range fields {
		for _, item := range l.entry.Get("spec", "limits").Items() {
			if node := item.Get(field, resource); node != nil && item.Get("type").String() == string(of) {
				return node.At
			}
		}
	}
	return l.entry.Nearest("spec", "limits")
}

func (r ranger) enforce(request *admit.Request) (response admit.Response) {
	if request.Source == nil && request.Object().Kind() != claimKind && request.Object().Kind() != "StatefulSet" {
		return response
	}
	ranges, unread := r.rangesFor(request)
	response.Unchecked = unread
	for _, l := range ranges {
		breaches := gates.As(r.view.Kubernetes, func() []breach {
			if request.Source != nil {
				return l.breachesOfPod(request, withDefaults(request.Pod, ranges...))
			}
			return l.breachesOfClaims(request)
		})
		for _, b := range breaches {
			ruling.Refuse(&response, request, b.finding(l), cmp.Or(l.doubt, doubtOfDefaults(request, ranges)))
		}
	}
	return response
}

// doubtOfDefaults says why a pod may lack, or have, a default that another range would give it.
func doubtOfDefaults(request *admit.Request, ranges []limitRange) *manifest.Note {
	for _, l := range ranges {
		if request.Source != nil && l.doubt != nil && len(ruling.Changes(request.Pod, withDefaults(request.Pod, l), manifest.Note{})) > 0 {
			return l.doubt
		}
	}
	return nil
}

// A breach is one of the server's complaints, and the resources that it is about.
type breach struct {
	text                        string
	of                          corev1.LimitType
	resources                   *manifest.Node
	near                        manifest.Position
	subject, container, refusal string
}

func complaints(err error) []string {
	var texts []string
	if all, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		for _, one := range all.Errors() {
			texts = append(texts, one.Error())
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// breachesOfPod asks about each container alone, since the server's words do not name it.
func (l limitRange) breachesOfPod(request *admit.Request, pod *corev1.Pod) []breach {
	ask := func(spec corev1.PodSpec, of corev1.LimitType) []string {
		only := &corev1.LimitRange{}
		only.Spec.Limits = slices.DeleteFunc(slices.Clone(l.typed.Spec.Limits), func(item corev1.LimitRangeItem) bool { return item.Type != of })
		_, err := ruling.OnPod(&corev1.Pod{Spec: spec}, func(a admission.Attributes) error {
			return limitranger.PodValidateLimitFunc(only, a.GetObject().(*core.Pod))
		})
		return complaints(err)
	}
	var breaches []breach
	tree, refusal := request.Source.Tree, fmt.Sprintf("pods %q is forbidden: ", pod.Name)
	for _, c := range containersOf(pod) {
		for _, text := range ask(corev1.PodSpec{Containers: []corev1.Container{{Resources: c.Resources}}}, corev1.LimitTypeContainer) {
			breaches = append(breaches, breach{text, corev1.LimitTypeContainer, tree.Get(c.path()...), tree.Nearest(c.path()...), "the pod", c.ownName(request), refusal})
		}
	}
	for _, text := range ask(pod.Spec, corev1.LimitTypePod) {
		b := breach{text: text, of: corev1.LimitTypePod, near: tree.Nearest("spec", "containers"), subject: "the pod", refusal: refusal}
		if all := containersOf(pod); len(all) == 1 {
			b.resources, b.near = tree.Get(all[0].path()...), tree.Nearest(all[0].path()...)
		}
		breaches = append(breaches, b)
	}
	return breaches
}

func (l limitRange) breachesOfClaims(request *admit.Request) []breach {
	var breaches []breach
	for _, c := range claimsOf(request) {
		for _, text := range complaints(limitranger.PersistentVolumeClaimValidateLimitFunc(l.typed, ruling.InternalClaim(c.PersistentVolumeClaim))) {
			breaches = append(breaches, breach{
				text: text, of: corev1.LimitTypePersistentVolumeClaim, resources: c.tree.Get("spec", "resources"), near: c.tree.Nearest("spec"),
				subject: c.subject, refusal: fmt.Sprintf("persistentvolumeclaims %q is forbidden: ", c.Name),
			})
		}
	}
	return breaches
}

// finding reads the server's three sentences: "maximum cpu usage per ...", "minimum cpu usage per ..." and "cpu max limit to request ratio per ...".
func (b breach) finding(l limitRange) finding.Finding {
	words := strings.Fields(b.text)
	field, resource, fix := "maxLimitRequestRatio", words[0], "set both a request and a limit for %s, closer to each other"
	switch words[0] {
	case "maximum":
		field, resource, fix = "max", words[1], "ask for no more %s than the maximum"
	case "minimum":
		field, resource, fix = "min", words[1], "ask for no less %s than the minimum"
	}
	side := "limits"
	if strings.Contains(b.text, "but request is") || strings.Contains(strings.ToLower(b.text), "no request") {
		side = "requests"
	}
	if field != "maxLimitRequestRatio" && strings.HasSuffix(b.text, "is specified") {
		fix = "give each container resources." + side + ".%s"
	}
	at := b.near
	if b.resources != nil {
		at = b.resources.Nearest(side, resource)
	}
	return finding.Finding{
		Rule: finding.LimitExceeded, Container: b.container, Key: strings.Join([]string{l.entry.Name(), b.subject, field, resource}, " "),
		Message: fmt.Sprintf("%s will refuse %s: the %s", ruling.Title(l.entry), b.subject, strings.Replace(b.text, ".  No ", ", and no ", 1)),
		At:      at, Label: "outside the namespace's range",
		Because: []manifest.Note{{At: l.bound(b.of, resource, field), Text: "the bound is set here"}},
		Symptom: b.refusal + b.text, Fix: fmt.Sprintf(fix, resource) + ", or widen the LimitRange",
	}
}
