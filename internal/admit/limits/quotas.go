package limits

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/gates"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Quotas is the admit.Plugin for ResourceQuotas. It takes each as unused, since only the cluster knows better.
func Quotas(view *cluster.View) []admit.Step {
	return []admit.Step{{Phase: admit.Enforcement, Run: accountant{view}.enforce}}
}

type accountant struct{ view *cluster.View }

// A charge is something that counts against a quota.
type charge struct {
	admission.Attributes
	evaluator quota.Evaluator
	subject   string
	at        manifest.Position
	doubt     *manifest.Note
}

func (a accountant) enforce(request *admit.Request) (response admit.Response) {
	entries := listed(a.view, quotaKind, request)
	if len(entries) == 0 {
		return response
	}
	charges := a.chargesOf(request)
	for _, entry := range entries {
		typed, ok := ruling.Typed[*corev1.ResourceQuota](entry.Object)
		if !ok {
			if request.Source != nil {
				response.Unchecked = append(response.Unchecked, ruling.Unreadable(entry))
			}
			continue
		}
		typed.Status = corev1.ResourceQuotaStatus{Hard: typed.Spec.Hard, Used: corev1.ResourceList{}}
		for name := range typed.Spec.Hard {
			typed.Status.Used[name] = resource.Quantity{}
		}
		for _, c := range charges {
			wanted := replicasOf(request)
			fitting, refusal := a.fit(c, typed, wanted)
			if refusal == nil {
				continue
			}
			found, doubt := c.finding(request, entry, refusal), cmp.Or(ruling.Doubt(a.view, entry), c.doubt)
			if fitting > 0 {
				found.Message = fmt.Sprintf("%s will refuse some of the pods: it has room for %d of %d", ruling.Title(entry), fitting, wanted)
				found.At, found.Container = request.Source.Owner.Nearest("spec", "replicas"), ""
				doubt = cmp.Or(doubt, &manifest.Note{Text: "those that fit will run, and an autoscaler may want no more"})
			}
			ruling.Refuse(&response, request, found, doubt)
		}
	}
	return response
}

// replicasOf returns how many of a request's object there are at once, as far as they are worth trying.
func replicasOf(request *admit.Request) int {
	const most = 1000
	if request.Source == nil {
		return 1
	}
	replicas, _ := request.Source.Owner.Get("spec", "replicas").Int()
	return int(min(max(replicas, 1), most))
}

// fit returns how many of a charge a quota takes, and its refusal of the next.
func (a accountant) fit(c charge, typed *corev1.ResourceQuota, wanted int) (fitting int, refusal error) {
	refusal = gates.As(a.view.Kubernetes, func() (err error) {
		for quotas := []corev1.ResourceQuota{*typed}; fitting < wanted; fitting++ {
			quotas, err = resourcequota.CheckRequest(quotas, c, c.evaluator, nil)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return fitting, refusal
}

func (a accountant) chargesOf(request *admit.Request) []charge {
	if request.Source != nil {
		if ruling.IsStoredPod(request) || hasBlankResources(request) {
			return nil
		}
		ranges, unread := ranger(a).rangesFor(request)
		if len(unread) > 0 {
			return nil
		}
		pod := withDefaults(request.Pod, ranges...)
		return []charge{{
			ruling.Attributes(pod, nil, ruling.Resource("pods"), request.Namespace, pod.Name), evaluators.NewPodEvaluator(nil, clock.RealClock{}),
			"the pod", request.Source.At("spec", "containers"), cmp.Or(injectorDoubt(request), doubtOfDefaults(request, ranges)),
		}}
	}
	object := request.Object()
	plural, namespaced := celpolicy.ResourceOf(a.view, object)
	if !namespaced {
		return nil
	}
	var charges []charge
	for _, c := range claimsOf(request) {
		charges = append(charges, charge{
			Attributes: ruling.Attributes(c.PersistentVolumeClaim, storedOf(request), ruling.Resource("persistentvolumeclaims"), request.Namespace, c.Name),
			evaluator:  evaluators.NewPersistentVolumeClaimEvaluator(nil), subject: c.subject, at: c.tree.Nearest("spec", "resources", "requests", "storage"),
		})
	}
	own := charge{subject: ruling.Subject(request), at: object.Nearest("kind")}
	if service, ok := serviceOf(object); ok {
		own.Attributes = ruling.Attributes(service, storedOf(request), plural, request.Namespace, object.Name())
		own.evaluator, own.at = evaluators.NewServiceEvaluator(nil), object.Nearest("spec", "type")
		return append(charges, own)
	}
	if object.Is("", claimKind) || object.Is("", quotaKind) || request.Old.Node != nil {
		return charges
	}
	var alias corev1.ResourceName
	if plural.Group == "" {
		alias = corev1.ResourceName(plural.Resource)
	}
	own.Attributes = ruling.Attributes(&unstructured.Unstructured{}, nil, plural, request.Namespace, object.Name())
	own.evaluator = generic.NewObjectCountEvaluator(plural.GroupResource(), nil, alias)
	return append(charges, own)
}

func serviceOf(object manifest.Object) (runtime.Object, bool) {
	if !object.Is("", "Service") {
		return nil, false
	}
	return builtin.TypedObject(object)
}

// storedOf returns the old object, of which only the growth is charged, or nil.
func storedOf(request *admit.Request) runtime.Object {
	if request.Old.Node == nil {
		return nil
	}
	old, ok := builtin.TypedObject(request.Old)
	if !ok {
		return nil
	}
	metadata, _ := meta.Accessor(old) // every stored kind has it
	metadata.SetResourceVersion("1")
	return old
}

var (
	unstated = regexp.MustCompile(`must specify ((\S+) for: ([^,;]+).*)`)
	exceeded = regexp.MustCompile(`requested: (([^=]+)=\S*), used: \S+, limited: (\S+)`)
)

func (c charge) finding(request *admit.Request, entry cluster.Entry, refusal error) finding.Finding {
	reason, name := ruling.Reason(refusal), ""
	found := finding.Finding{Rule: finding.QuotaExceeded, Key: entry.Name() + " " + c.subject, At: c.at, Symptom: refusal.Error(), Fix: "ask for less, or raise the quota"}
	isCulprit := func(container) bool { return false }
	if parts := unstated.FindStringSubmatch(reason); parts != nil {
		name, reason = parts[2], "it counts what is not set: "+strings.ReplaceAll(parts[1], " for: ", " of ")
		isCulprit = func(one container) bool { return one.Name == parts[3] }
		found.Label, found.Fix = "no "+name, "set these under each container's resources, or add a LimitRange with defaults"
	} else if parts := exceeded.FindStringSubmatch(reason); parts != nil {
		name, reason = parts[2], fmt.Sprintf("it needs %s, and the whole namespace may have %s", parts[1], parts[3])
		found.Label = "more than the quota"
	}
	found.Message = fmt.Sprintf("%s will refuse %s: %s", ruling.Title(entry), c.subject, reason)
	found.Because = []manifest.Note{{At: entry.Nearest("spec", "hard", name), Text: "the quota is set here"}}
	if request.Source == nil {
		return found
	}
	side, counted, sided := strings.Cut(name, ".")
	if !sided {
		side, counted = "requests", name
	}
	all := containersOf(request.Pod)
	culprit := slices.IndexFunc(all, isCulprit)
	if culprit < 0 {
		culprit = greediest(all, side, corev1.ResourceName(counted))
	}
	if culprit >= 0 {
		found.At, found.Container = request.Source.At(all[culprit].path(side, counted)...), all[culprit].ownName(request)
	}
	return found
}

// greediest returns the container with the largest request or limit of a resource, or -1.
func greediest(all []container, side string, name corev1.ResourceName) int {
	found, most := -1, resource.Quantity{}
	for i, one := range all {
		amount := one.Resources.Requests[name]
		if side == "limits" {
			amount = one.Resources.Limits[name]
		}
		if amount.Cmp(most) > 0 {
			found, most = i, amount
		}
	}
	return found
}
