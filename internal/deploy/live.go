package deploy

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"landfall/internal/cluster/kube"
	"landfall/internal/parallel"
)

func (p *Plan) readLive(ctx context.Context) error {
	err := p.refresh(ctx, p.items)
	p.learnSecrets()
	for _, it := range p.items {
		if it.live != nil {
			it.Action = Configure // until the dry run says otherwise
		}
	}
	return err
}

// refresh reads the live object of each item. One page of a collection stands
// in for many requests, and its size is bounded by what is wanted from it.
func (p *Plan) refresh(ctx context.Context, items []*item) error {
	collections := map[kube.Collection][]*item{}
	for _, it := range items {
		collections[it.address.Collection] = append(collections[it.address.Collection], it)
	}
	rest, err := parallel.Gather(ctx, kube.Parallelism, slices.Collect(maps.Values(collections)), func(members []*item) ([]*item, error) {
		return p.refreshFromPage(ctx, members)
	})
	if err != nil {
		return err
	}
	return parallel.For(ctx, kube.Parallelism, rest, func(it *item) error {
		live, err := p.client.Get(ctx, it.address)
		if err == nil {
			it.live = live
		}
		return p.blame(it, err)
	})
}

// refreshFromPage returns the members that must still be read one by one.
func (p *Plan) refreshFromPage(ctx context.Context, members []*item) ([]*item, error) {
	const worthListing, slack = 4, 3
	if len(members) < worthListing {
		return members, nil
	}
	objects, more, err := p.client.Page(ctx, members[0].address.Collection, slack*len(members))
	switch {
	case apierrors.IsNotFound(err): // its definition is still to come
	case apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err):
		return members, nil
	case err != nil:
		return nil, err
	}
	byName := map[string]*kube.Object{}
	for _, object := range objects {
		byName[object.GetName()] = object
	}
	for _, it := range members {
		it.live = byName[it.address.Name]
	}
	return filter(members, func(it *item) bool { return it.live == nil && more }), nil
}
