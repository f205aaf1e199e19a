package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

// Connection says how to reach a live cluster.
type Connection struct {
	Config *rest.Config
	// Namespace is that of -n, else the context's, else "default".
	Namespace string
}

// An api reads the server's objects as trees.
type api struct{ *kube.Client }

func (a api) failed(what string, err error) error {
	return fmt.Errorf("read %s from %s: %w", what, a.Host(), err)
}

func (a api) list(ctx context.Context, in kube.Collection) ([]*manifest.Node, error) {
	objects, err := a.List(ctx, in, metav1.ListOptions{})
	if err != nil {
		return nil, a.failed(in.Plural, err)
	}
	return trees(objects...)
}

// get returns one object, or none if it does not exist.
func (a api) get(ctx context.Context, at kube.Address) ([]*manifest.Node, error) {
	object, err := a.Get(ctx, at)
	if err != nil {
		return nil, a.failed(at.Plural+"/"+at.Name, err)
	}
	if object == nil {
		return nil, nil
	}
	return trees(object)
}

func trees(objects ...*kube.Object) ([]*manifest.Node, error) {
	nodes := make([]*manifest.Node, len(objects))
	for i, object := range objects {
		var err error
		nodes[i], err = manifest.FromValue(object.Object, manifest.Position{})
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}
