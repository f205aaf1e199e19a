package deploy

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// The labels and annotations of an ApplySet, as kubectl has them.
const (
	idLabel              = "applyset.kubernetes.io/id"
	partOfLabel          = "applyset.kubernetes.io/part-of"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
	// tooling gives the version of this format, and not of the program.
	tooling = "landfall/v1"
)

// membersAnnotation is a digest of what the latest run rendered. By it a run
// that a later one has overtaken knows not to prune the later one's objects.
const membersAnnotation = "landfall/members.v1"

// applySet is the record of what landfall owns. Members carry its id in a
// label, and its parent, a Secret, says in which kinds and namespaces to look.
// The parent is widened before any member is written and narrowed only after
// pruning, so a run may be killed at any point.
type applySet struct {
	id     string
	parent kube.Address
	live   *kube.Object
	scope
	// unread are the files that this run passed over, and that may have held members.
	unread []string
}

// scope is where members may be.
type scope struct{ kinds, namespaces sets.Set[string] }

func scopeOf(items []*item) scope {
	s := scope{sets.New[string](), sets.New[string]()}
	for _, it := range items {
		s.kinds.Insert(it.kind())
		s.namespaces.Insert(it.address.Namespace)
	}
	s.namespaces.Delete("")
	return s
}

func coreResource(kind, plural string) kube.Resource {
	return kube.Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: kind}, Plural: plural, Namespaced: true}
}

func secretsIn(namespace string) kube.Collection {
	return coreResource(secretKind, "secrets").In(namespace)
}

func applySetID(namespace, name string) string {
	return "applyset-" + digest(name+"."+namespace+"."+secretKind+".") + "-v1"
}

func digest(text string) string {
	hash := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(hash[:])
}

func (p *Plan) membersDigest() string {
	names := make([]string, len(p.items))
	for i, it := range p.items {
		names[i] = path.Join(it.kind(), it.address.Namespace, it.address.Name)
	}
	slices.Sort(names)
	return digest(strings.Join(names, "\n"))
}

func (s *applySet) overtaken() error {
	return s.errorf("another run has changed this ApplySet meanwhile").WithHint("if this is still the release that you want, apply it again")
}

func (s *applySet) errorf(format string, args ...any) *manifest.Error {
	return &manifest.Error{Object: manifest.Ref(secretKind, s.parent.Namespace, s.parent.Name), Message: fmt.Sprintf(format, args...)}
}

// joinApplySet reads the parent and labels the items. Without an ApplySet an
// object stays in the one that it is in, or its owner would lose track of it.
func (p *Plan) joinApplySet(ctx context.Context) error {
	if p.options.ApplySet != "" {
		if err := p.readApplySet(ctx); err != nil {
			return err
		}
	}
	for _, it := range p.items {
		id := metadata(it.live, "labels", partOfLabel)
		if p.set != nil {
			if id != "" && id != p.set.id && !p.options.ForceConflicts {
				it.fail(it.errorf("the object belongs to another ApplySet").WithHint(
					"see which with `kubectl get secrets -A -l %s=%s`; --force-conflicts moves it to this one", idLabel, id))
			}
			id = p.set.id
		}
		if id != "" {
			setMetadata(it.desired, "labels", partOfLabel, id)
		}
	}
	return nil
}

func (p *Plan) readApplySet(ctx context.Context) (err error) {
	namespace, name := p.options.ApplySetNamespace, p.options.ApplySet
	if namespace == "" {
		namespace, err = p.findHome(ctx)
		if err != nil {
			return err
		}
	}
	set := &applySet{id: applySetID(namespace, name), parent: secretsIn(namespace).Named(name), scope: scopeOf(p.items)}
	if p.index[identity{secretKind, namespace, name}] != nil {
		return set.errorf("the input has a Secret of the ApplySet's name").WithHint("give --applyset another name")
	}
	set.live, err = p.client.Get(ctx, set.parent)
	if err != nil {
		return fmt.Errorf("reading the ApplySet: %w", err)
	}
	if set.live != nil {
		if metadata(set.live, "labels", idLabel) != set.id {
			return set.errorf("this Secret exists, and is not the parent of an ApplySet").WithHint("give --applyset another name")
		}
		if tool := metadata(set.live, "annotations", toolingAnnotation); tool != tooling {
			return set.errorf("this ApplySet is kept by %q, and this landfall keeps those of %q", tool, tooling).
				WithHint("give --applyset another name, and add --force-conflicts once to move the objects")
		}
	}
	set.kinds.Insert(listedIn(set.live, kindsAnnotation)...)
	set.namespaces.Insert(listedIn(set.live, namespacesAnnotation)...).Insert(namespace)
	p.set = set
	return nil
}

func listedIn(parent *kube.Object, annotation string) []string {
	return strings.FieldsFunc(metadata(parent, "annotations", annotation), func(r rune) bool { return r == ',' })
}

// recordApplySet widens the parent. Only the parent's own namespace may be
// written earlier, and that is never pruned.
func (p *Plan) recordApplySet(ctx context.Context) error {
	if p.set == nil {
		return nil
	}
	if home := p.index[identity{namespaceKind, "", p.set.parent.Namespace}]; home != nil && home.live == nil {
		if err := p.writeStage(ctx, []*item{home}); err != nil || home.State != Done {
			return err
		}
	}
	return p.writeParent(ctx, p.set.scope)
}

// confirmApplySet must follow FindStale. Every run writes the parent before its members,
// so if the parent is still this run's, none of the stale objects is a later run's.
func (p *Plan) confirmApplySet(ctx context.Context) (err error) {
	p.set.live, err = p.client.Get(ctx, p.set.parent)
	if err != nil {
		return fmt.Errorf("reading the ApplySet: %w", err)
	}
	if metadata(p.set.live, "annotations", membersAnnotation) != p.membersDigest() {
		return p.set.overtaken()
	}
	return nil
}

// shrinkApplySet narrows the parent to what is rendered or was kept.
func (p *Plan) shrinkApplySet(ctx context.Context) error {
	return p.writeParent(ctx, scopeOf(p.staying()))
}

// writeParent fails if another run has written the parent since it was read,
// as that run's members would be forgotten.
func (p *Plan) writeParent(ctx context.Context, members scope) error {
	set := p.set
	parent := &kube.Object{}
	parent.SetGroupVersionKind(set.parent.GroupVersionKind)
	parent.SetName(set.parent.Name)
	parent.SetLabels(map[string]string{idLabel: set.id})
	parent.SetAnnotations(map[string]string{
		toolingAnnotation:    tooling,
		membersAnnotation:    p.membersDigest(),
		kindsAnnotation:      strings.Join(sets.List(members.kinds), ","),
		namespacesAnnotation: strings.Join(sets.List(members.namespaces.Clone().Delete(set.parent.Namespace)), ","),
	})
	if files := p.harmlessFiles(); files != "" {
		setMetadata(parent, "annotations", passedOverAnnotation, files)
	}
	if isSettled(parent, set.live) {
		return nil
	}
	parent.SetResourceVersion(stringAt(set.live, "metadata", "resourceVersion"))
	written, err := p.client.Patch(ctx, set.parent, kube.Patch{Type: types.ApplyPatchType, Body: parent.Object, Force: true})
	if apierrors.IsConflict(err) { // perhaps with this very write, whose first answer was lost
		parent.SetResourceVersion("")
		written, err = p.client.Get(ctx, set.parent)
		if err == nil && !isSettled(parent, written) {
			return set.overtaken()
		}
	}
	if err != nil {
		return fmt.Errorf("writing the ApplySet: %w", err)
	}
	set.live = written
	return nil
}
