package cluster

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// The reasons for which the live cluster's object is not known, though the cluster answers.
var (
	ErrSecret    = errors.New("landfall never asks the cluster for a Secret")
	ErrForbidden = errors.New("you may not read it in the cluster")
)

// liveObjects reads whole objects of the live cluster, each once.
type liveObjects struct {
	server  api
	kinds   once.Map[schema.GroupVersionKind, *kube.Resource]
	objects once.Map[kube.Address, manifest.Object]
}

// IsLive reports whether the user named the live cluster.
func (c *View) IsLive() bool { return c.given.live != nil }

// LiveCopy returns what the live cluster holds in an object's place, in the object's version. It has no Node if there is nothing.
func (c *View) LiveCopy(ctx context.Context, object manifest.Object, namespace string) (manifest.Object, error) {
	if object.Is("", "Secret") {
		return manifest.Object{}, ErrSecret
	}
	l, id := c.given.live, object.ID(namespace)
	kind := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
	if c.Serves(object.APIVersion(), object.Kind()) != Present || len(rest.IsValidPathSegmentName(id.Name))+len(rest.IsValidPathSegmentName(id.Namespace)) > 0 {
		return manifest.Object{}, nil
	}
	resource, err := l.kinds.Do(kind, func() (*kube.Resource, error) {
		resource, served, err := l.server.Find(ctx, kind)
		if !served {
			return nil, err
		}
		return &resource, nil
	})
	if resource == nil {
		return manifest.Object{}, err
	}
	address := resource.In(id.Namespace).Named(id.Name)
	return l.objects.Do(address, func() (manifest.Object, error) {
		found, err := l.server.get(ctx, address)
		switch {
		case apierrors.IsForbidden(err):
			return manifest.Object{}, ErrForbidden
		case apierrors.IsMethodNotSupported(err): // a kind that is never stored
			return manifest.Object{}, nil
		case len(found) == 0:
			return manifest.Object{}, err
		}
		return manifest.Object{Node: found[0]}, nil
	})
}
