package deploy

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// fault returns err if it ends the whole run, and nil if it concerns one object.
func fault(err error) error {
	if kube.Answered(err) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err) {
		return nil
	}
	return err
}

// blame records a refusal of one object, and returns any other error.
func (p *Plan) blame(it *item, err error) error {
	if err != nil && fault(err) == nil {
		it.fail(p.explain(it, err))
	}
	return fault(err)
}

// blameWrite is blame for a request that may have changed the cluster.
func (p *Plan) blameWrite(it *item, err error) error {
	if !kube.Answered(err) {
		it.State, it.Err = Unknown, it.errorf("the request got no answer, so it may or may not have taken effect")
	}
	return p.blame(it, err)
}

// explainFault words an error that is not about one object.
func (p *Plan) explainFault(err error) error {
	var (
		input   *manifest.Error
		rollout *RolloutError
		network *url.Error
	)
	explained := &manifest.Error{Message: p.Redact(err.Error()), Err: err}
	switch {
	case errors.As(err, &input), errors.As(err, &rollout):
		return err
	case errors.Is(err, context.Canceled):
		explained.Message, explained.Hint = "interrupted", "run the same command again to go on"
	case apierrors.IsUnauthorized(err):
		explained.Message, explained.Hint = "the cluster does not accept the credentials", "the token may have expired: log in again"
	case apierrors.IsTooManyRequests(err):
		explained.Message, explained.Hint = "the cluster keeps answering 429 Too Many Requests", "try again when it is less busy"
	case errors.Is(err, context.DeadlineExceeded):
		explained.Message = fmt.Sprintf("cannot reach the cluster at %s: it did not answer in time", p.client.Host())
		explained.Hint = "check the network and that the cluster is running; --request-timeout sets how long to wait"
	case kube.IsDropped(err):
		explained.Message = fmt.Sprintf("cannot reach the cluster at %s: the connection keeps breaking", p.client.Host())
		explained.Hint = "check the network and any proxy, and run the same command again"
	case errors.As(err, &network):
		explained.Message = fmt.Sprintf("cannot reach the cluster at %s: %v", p.client.Host(), network.Err)
		explained.Hint = "check the context, the network and that the cluster is running"
	}
	return explained
}

func causesOf(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		return status.Status().Details.Causes
	}
	return nil
}

// explain words the server's refusal of an object, with the line of each field
// that it names, and without secret values.
func (p *Plan) explain(it *item, err error) *manifest.Error {
	if foreign, _ := it.conflicts(err); len(foreign) > 0 {
		explained := it.errorf("another field manager owns what this would change").
			WithHint("remove these fields from the manifest, or take them with --force-conflicts")
		for _, cause := range foreign {
			explained = explained.WithNote(it.positionOf(cause.Field), "%s: %s", p.Redact(strings.TrimPrefix(cause.Field, ".")), cause.Message)
		}
		return explained
	}
	explained := it.errorf("%s", p.redactFor(it)(err.Error()))
	if causes := causesOf(err); apierrors.IsInvalid(err) && len(causes) > 0 {
		explained = it.errorf("the cluster refuses it")
		for _, cause := range causes {
			explained = explained.WithNote(it.positionOf(cause.Field), "%s", p.Redact(p.describeCause(it, cause)))
		}
	}
	if _, faults, mistyped := strings.Cut(err.Error(), "): "); mistyped && strings.HasPrefix(err.Error(), "failed to create typed patch object") {
		explained = p.explainSchema(it, faults)
	}
	switch message := err.Error(); {
	case it.record != nil && apierrors.IsForbidden(err):
		explained.Hint = "the release's revision and generated values are recorded in this Secret, which needs the verbs get, create and patch"
	case apierrors.IsInvalid(err) && containsAny(message, "immutable", "cannot change", "may not change", "updates to statefulset spec"):
		explained.Hint = "landfall never deletes and recreates an object: give it a new name, or delete it yourself"
	case apierrors.IsForbidden(err) && strings.Contains(message, " cannot "):
		explained.Hint = "applying needs the verbs get, create and patch, pruning needs list and delete, and a Job that removes itself needs watch"
	case apierrors.IsNotFound(err) && strings.HasPrefix(message, "namespaces "):
		explained.Hint = "create the namespace, or add it to the input"
	}
	return explained
}

// explainSchema words server-side apply's list of fields that do not fit the kind's schema.
func (p *Plan) explainSchema(it *item, faults string) *manifest.Error {
	explained := it.errorf("it does not fit the cluster's schema of %s", it.address.Kind)
	for line := range strings.Lines(faults) {
		if field, problem, _ := strings.Cut(strings.TrimSpace(line), ": "); strings.HasPrefix(field, ".") {
			problem, _, _ = strings.Cut(problem, ", got ") // what follows is a dump of the value
			explained = explained.WithNote(it.positionOf(field), "%s", p.Redact(field[1:])+": "+p.redactFor(it)(problem))
		}
	}
	return explained
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// describeCause leaves out the struct dumps and diffs of a validation error.
// Nobody can read them, and they hold values in forms that no search finds.
func (p *Plan) describeCause(it *item, cause metav1.StatusCause) string {
	message, _, _ := strings.Cut(cause.Message, "\n")
	problem, rest, _ := strings.Cut(message, ": ")
	if strings.HasSuffix(problem, " value") && (isDump(rest) || p.maySecret(it) && !strings.HasPrefix(rest, `"`)) {
		message = problem
		if end := strings.LastIndex(rest, ": "); end >= 0 && !isDump(rest[end:]) {
			message += rest[end:]
		}
	}
	message = p.redactFor(it)(message)
	if cause.Field == "" {
		return message
	}
	return cause.Field + ": " + message
}

func isDump(text string) bool {
	return !strings.HasPrefix(text, `"`) && strings.ContainsAny(text, "{}")
}
