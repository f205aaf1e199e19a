package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// Snapshot is what prediction needs of a live cluster.
type Snapshot struct {
	// Text is a YAML stream. It is the same for as long as those needs are.
	Text []byte
	// Objects counts the objects in it.
	Objects int
	// Unknown names the kinds that the user may not list in full.
	Unknown []string
}

// A reading is the result of asking for one kind.
type reading struct {
	items []*manifest.Node
	// listed is the header's item for what was read in full, if anything was.
	listed    string
	forbidden bool
}

// TakeSnapshot reads the cluster. What the user may not read is recorded as
// unknown; any other failure gives no snapshot at all.
func TakeSnapshot(ctx context.Context, connection *Connection) (*Snapshot, error) {
	client, err := kube.New(connection.Config)
	if err != nil {
		return nil, err
	}
	return api{client}.snapshot(ctx, connection.Namespace)
}

func (a api) snapshot(ctx context.Context, namespace string) (*Snapshot, error) {
	facts, err := a.identify(ctx)
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(snapshotResources(), func(r resource) bool { return !facts.serves(r) })
	for _, family := range snapshotFamilies() {
		resources = append(resources, facts.members(family)...)
	}
	readings := make([]reading, len(resources))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(4)
	for i, r := range resources {
		readers.Go(func() (err error) {
			readings[i], err = a.read(ctx, facts, r, namespace)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return assemble(facts, resources, readings)
}

func (a api) read(ctx context.Context, facts serverFacts, r resource, namespace string) (reading, error) {
	if r.only != nil {
		return a.readNamed(ctx, r, r.only)
	}
	items, err := a.list(ctx, r.in(""))
	switch {
	case err == nil || apierrors.IsNotFound(err):
		return reading{items: items, listed: r.name()}, nil
	case !apierrors.IsForbidden(err):
		return reading{}, err
	case r.kind == namespaceKind:
		own, err := a.readNamed(ctx, r, []key{{name: namespace}})
		if !own.forbidden {
			own.listed = r.kind + "/" + namespace
		}
		own.forbidden = true
		return own, err
	case facts.isClusterWide(r):
		return reading{forbidden: true}, nil
	}
	// A user with few rights can often still read their own namespace.
	items, err = a.list(ctx, r.in(namespace))
	if apierrors.IsForbidden(err) {
		return reading{forbidden: true}, nil
	}
	return reading{items, r.name() + "/" + namespace, true}, err
}

func (a api) readNamed(ctx context.Context, r resource, names []key) (reading, error) {
	var result reading
	for _, k := range names {
		items, err := a.get(ctx, r.in(k.namespace).Named(k.name))
		if apierrors.IsForbidden(err) {
			result.forbidden = true
		} else if err != nil {
			return reading{}, err
		}
		result.items = append(result.items, items...)
	}
	return result, nil
}

func assemble(facts serverFacts, resources []resource, readings []reading) (*Snapshot, error) {
	const forbidden = "its user may not read it"
	objects, listed, unknown := []manifest.Object{{}}, []string{}, fields{}
	for i, r := range resources {
		first := len(objects)
		for _, item := range readings[i].items {
			objects = append(objects, r.essence(item))
		}
		slices.SortFunc(objects[first:], func(a, b manifest.Object) int {
			return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
		})
		if readings[i].listed != "" {
			listed = append(listed, readings[i].listed)
		}
		if readings[i].forbidden {
			unknown[r.name()] = forbidden
		}
	}
	head := fields{
		"apiVersion": headerVersion, "kind": headerKind, "platform": facts.platform,
		"kubernetes": fmt.Sprintf("1.%d", facts.minor), "listed": listed, "objects": len(objects) - 1, "served": facts.servedField(),
	}
	if facts.runtime != "" {
		head["runtime"] = facts.runtime
	}
	if facts.nodesForbidden {
		unknown["Node"] = forbidden
	}
	if len(unknown) > 0 {
		head["unknown"] = unknown
	}
	objects[0].Node = head.node()
	text, err := manifest.EmitYAML(objects)
	return &Snapshot{Text: text, Objects: len(objects) - 1, Unknown: slices.Sorted(maps.Keys(unknown))}, err
}
