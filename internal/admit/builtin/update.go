package builtin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/manifest"
)

// faultsOfUpdate returns what the server has against an object only because it holds an older one.
func (s server) faultsOfUpdate(request *admit.Request, typed runtime.Object, ofCreate []fault.Fault) []fault.Fault {
	object := request.Written()
	if request.Source != nil {
		object = request.Source.Owner
	}
	if request.Old.Node == nil || request.Old.Equal(object.Node) {
		return nil
	}
	old := read(request.Old)
	if old == nil || old.typed == nil || len(old.strays) > 0 {
		return nil
	}
	namespace := cmp.Or(request.Namespace, "default")
	errs := gates.As(s.minor, func() field.ErrorList {
		stored, ok := asStored(request.Old, old.typed, namespace)
		if !ok {
			return nil
		}
		return update(applied(typed, stored, ownedOf(request.Old)), stored, namespace)
	})
	faults := fault.Refused(object, errs, ofCreate)
	for i, f := range faults {
		faults[i].Path = slices.Concat(f.Path, changedUnder(object.Get(f.Path...), request.Old.Get(f.Path...), f.Entry))
		if strings.Contains(f.Entry, "clusterIP") && pinsAddress(object, request.Old) {
			faults[i].Doubt = &manifest.Note{Text: "it passes if that is the address which the cluster gave the Service"}
		}
	}
	return faults
}

func isFromCluster(object manifest.Object) bool { return object.Get("metadata", "uid") != nil }

// asStored returns an old object as the server holds it. One that is a manifest is created first, if it can be.
func asStored(old manifest.Object, typed runtime.Object, namespace string) (incoming, bool) {
	if isFromCluster(old) {
		return receive(defaulted(typed), namespace)
	}
	stored, errs := create(defaulted(typed), namespace)
	if claim, ok := stored.Object.(*core.PersistentVolumeClaim); ok {
		claim.Status.Phase = core.ClaimBound
	}
	return stored, stored.Object != nil && len(errs) == 0
}

// applied returns what an apply makes of a stored object: the new one, with all that others have added to the old.
func applied(typed runtime.Object, stored incoming, owned *manifest.Node) runtime.Object {
	kinds, _, _ := legacyscheme.Scheme.ObjectKinds(typed) // the scheme made it
	versioned, err := legacyscheme.Scheme.ConvertToVersion(stored.DeepCopyObject(), kinds[0].GroupVersion())
	if err != nil {
		return defaulted(typed)
	}
	newTree, _ := manifest.FromValue(typed, manifest.Position{}) // both were decoded
	oldTree, _ := manifest.FromValue(versioned, manifest.Position{})
	merged, _ := legacyscheme.Scheme.New(kinds[0])
	if withRetained(newTree, oldTree, owned).Decode(merged) != nil {
		return defaulted(typed)
	}
	return defaulted(merged)
}

// Applied is applied for a kind that has no Go type.
func Applied(tree *manifest.Node, old manifest.Object) *manifest.Node {
	return withRetained(tree, old.Node, ownedOf(old))
}

// withRetained adds to a tree the fields of a stored one that its deployer does not own.
func withRetained(tree, stored, owned *manifest.Node) *manifest.Node {
	if tree.Is(manifest.List) && !owned.IsScalar() && stored.Index(0).Get("name") != nil {
		return withRetainedItems(tree, stored, owned)
	}
	if !tree.Is(manifest.Map) || owned.IsScalar() {
		return tree
	}
	for _, field := range stored.Fields() {
		switch own, claim := tree.Get(field.Key), owned.Get(field.Key); {
		case !own.IsNull():
			tree = tree.With(withRetained(own, field, claim), field.Key)
		case claim == nil:
			tree = tree.With(field, field.Key)
		}
	}
	return tree
}

func withRetainedItems(list, stored, owned *manifest.Node) *manifest.Node {
	named := func(in, like *manifest.Node) *manifest.Node {
		return in.Index(slices.IndexFunc(in.Items(), func(item *manifest.Node) bool { return item.Get("name").Equal(like.Get("name")) }))
	}
	list = list.MapChildren(func(item *manifest.Node) *manifest.Node {
		return withRetained(item, named(stored, item), named(owned, item))
	})
	for _, item := range stored.Items() {
		if strings.HasPrefix(item.Get("name").String(), "kube-api-access-") && named(list, item) == nil {
			list = list.Appended(item)
		}
	}
	return list
}

// ownedOf returns a tree with the fields of an old object that its deployer has set, and so takes away by leaving them out.
func ownedOf(old manifest.Object) *manifest.Node {
	if !isFromCluster(old) {
		return old.Node
	}
	owned := manifest.NewMap(old.At)
	for _, entry := range old.Get("metadata", "managedFields").Items() {
		manager := entry.Get("manager").String()
		deploys := entry.Get("operation").String() == "Apply" || manager == "kubectl-client-side-apply" || strings.HasPrefix(manager, "helm") || strings.HasPrefix(manager, "argocd")
		if deploys && entry.Get("subresource") == nil {
			owned = owned.Merged(fieldsIn(entry.Get("fieldsV1")))
		}
	}
	return owned
}

// fieldsIn reads a set of managed fields. A field that is owned as a whole is a scalar.
func fieldsIn(set *manifest.Node) *manifest.Node {
	tree := manifest.NewMap(set.Position())
	var items []*manifest.Node
	for _, member := range set.Fields() {
		if key, isField := strings.CutPrefix(member.Key, "f:"); isField {
			tree = tree.With(fieldsIn(member), key)
		} else if keys, isItem := strings.CutPrefix(member.Key, "k:"); isItem {
			documents, _ := manifest.Parse(manifest.NewSource("", []byte(keys))) // what cannot be read matches no item
			for _, identity := range documents {
				items = append(items, fieldsIn(member).Merged(identity))
			}
		}
	}
	if items != nil {
		return manifest.NewList(tree.At, items...)
	}
	if len(set.Fields()) == 0 && set != nil && set.Key != "f:strategy" && set.Key != "f:updateStrategy" { // those may be owned and empty
		return manifest.NewString("", tree.At)
	}
	return tree
}

func update(typed runtime.Object, stored incoming, namespace string) field.ErrorList {
	in, ok := receive(typed, namespace)
	if !ok {
		return nil
	}
	metadata, _ := meta.Accessor(in.Object) // every stored kind has it
	old, _ := meta.Accessor(stored.Object)
	old.SetResourceVersion("1")
	metadata.SetResourceVersion("1")
	metadata.SetUID(old.GetUID())
	metadata.SetCreationTimestamp(old.GetCreationTimestamp())
	metadata.SetGeneration(old.GetGeneration())
	if service, ok := in.Object.(*core.Service); ok {
		keepAddresses(&service.Spec, &stored.Object.(*core.Service).Spec)
	}
	ctx := in.context("update")
	in.strategy.PrepareForUpdate(ctx, in.Object, stored.Object)
	return rest.ValidateUpdate(ctx, in.Object, stored.Object, in.strategy)
}

// changedUnder leads to the first field that differs, passing over those that the server's entry says may change.
func changedUnder(now, old *manifest.Node, entry string) []string {
	for i, child := range slices.Concat(now.Fields(), now.Items()) {
		step, before := child.Key, old.Get(child.Key)
		if now.Is(manifest.List) {
			step, before = strconv.Itoa(i), old.Index(i)
		}
		mayChange := strings.Contains(entry, "'"+step+"'") || step == "image" && strings.Contains(entry, "].image`")
		if !mayChange && !child.Equal(before) && before != nil {
			return append([]string{step}, changedUnder(child, before, entry)...)
		}
		if !mayChange && before == nil {
			return []string{step}
		}
	}
	return nil
}
