package deploy

import (
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// settleTime is how long the server and its controllers may take to act on a write.
const settleTime = 15 * time.Second

// quotaNotCounted is how the server refuses objects until a new quota's use is known.
const quotaNotCounted = "status unknown for quota"

// mayClear reports whether the item's obstacle can go away through this run's own
// writes: a binding's role, a larger quota or a webhook's server may be among them.
// The dry run is then repeated before each stage.
func (p *Plan) mayClear(it *item) bool {
	err, settling := it.obstacle, time.Since(p.lastWrite) < settleTime
	message := err.Error()
	switch {
	case apierrors.IsInternalError(err) && strings.Contains(message, "failed calling webhook"):
		return slices.ContainsFunc(p.items, func(other *item) bool { return servesWebhook(other, message) })
	case settling && !apierrors.IsConflict(err) && slices.ContainsFunc(it.needs, isRedefined):
		return true // for a moment the server goes on judging by the old schema
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return false
	case settling && isLagging(err):
		return true
	}
	return slices.ContainsFunc(p.items, func(other *item) bool {
		pending := other.State == Pending
		return other.stage.compare(it.stage) < 0 &&
			(pending && other.live == nil && isMissed(other, message) || (pending || settling) && changesRefusal(other, it, message))
	})
}

func servesWebhook(it *item, refusal string) bool {
	return it.kind() == "Service" && strings.Contains(refusal, "//"+it.address.Name+"."+it.address.Namespace+".svc")
}

func isRedefined(it *item) bool { return it.kind() == crdKind && it.Action == Configure }

// isLagging reports whether a refusal may be for something that was only just
// created: a new kind, a namespace's default account or a quota's first count.
func isLagging(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && containsAny(err.Error(), "not found", "was found", quotaNotCounted)
}

// isMissed reports whether a refusal says that the item does not exist.
func isMissed(it *item, refusal string) bool {
	name := it.address.Name
	return strings.Contains(refusal, name) && containsAny(refusal, strconv.Quote(name)+" not found", "with name "+name+" was found")
}

// changesRefusal reports whether policy is a change to the very rule by which an item was refused.
func changesRefusal(policy, refused *item, refusal string) bool {
	if policy.Action != Configure {
		return false
	}
	beside := policy.address.Namespace == refused.address.Namespace
	switch policy.kind() {
	case namespaceKind:
		return policy.address.Name == refused.address.Namespace && strings.Contains(refusal, "violates PodSecurity")
	case quotaKind:
		return beside && strings.Contains(refusal, " quota: "+policy.address.Name)
	case limitsKind:
		return beside && containsAny(refusal, " usage per ", " ratio per ")
	}
	return false
}
