package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/kustomize"
)

// describeCluster gives charts the cluster's version and APIs, as `helm install` does.
func describeCluster(ctx context.Context, client *kube.Client, charts *kustomize.Charts) error {
	own, err := client.Version(ctx)
	if err != nil {
		return err
	}
	versions, err := client.GroupVersions(ctx)
	if err != nil {
		return err
	}
	apis, err := parallel.Gather(ctx, kube.Parallelism, versions, func(version schema.GroupVersion) ([]string, error) {
		resources, err := client.Resources(ctx, version)
		names := []string{version.String()}
		for _, resource := range resources {
			names = append(names, version.String()+"/"+resource.Kind)
		}
		return names, fault(err) // an extension server that is down, such as that of metrics, has no say
	})
	charts.KubeVersion = cmp.Or(charts.KubeVersion, own)
	charts.APIVersions, charts.ExactAPIs = slices.Concat(charts.APIVersions, apis), true
	return err
}

// chartOf returns the rendering of a chart that any part of a node comes from, or nil.
func chartOf(node *manifest.Node) *manifest.ChartRelease {
	if source := node.At.Source; source != nil && source.Chart != nil {
		return source.Chart.ChartRelease
	}
	for _, part := range node.Children {
		if chart := chartOf(part); chart != nil {
			return chart
		}
	}
	return nil
}

// chartCluster is what charts learn of the cluster. Each object is read once, so all renders of a run agree.
type chartCluster struct {
	client    *kube.Client
	namespace string // for releases and objects that name none
	objects   once.Map[query, map[string]any]

	mutex    sync.Mutex
	releases map[helm.Identity]*release
	secrets  []string // the values of the Secrets that lookup has given out
}

type query struct{ apiVersion, kind, namespace, name string }

func newChartCluster(client *kube.Client, namespace string) *chartCluster {
	return &chartCluster{client: client, namespace: cmp.Or(namespace, "default"), releases: map[helm.Identity]*release{}}
}

// renderCharts renders until the charts have taken up what the cluster already holds, and then
// with other made-up values, to show which fields those reach.
func (in *Input) renderCharts(ctx context.Context, options render.Options, renderWith func(render.Options) (render.Result, error)) (result render.Result, err error) {
	renderTo := func(purpose purpose) (render.Result, error) {
		options.Charts.Cluster = in.charts.pass(purpose)
		return renderWith(options)
	}
	const maxRounds = 8 // each can settle one more link of a chain, such as a key, its authority and a certificate
	for round, changed := 0, true; changed; round++ {
		if round == maxRounds {
			return result, &manifest.Error{Message: "the chart makes up other values at each render, whatever it is given", Hint: "set its generated names and passwords in the values"}
		}
		result, err = renderTo(deliver)
		if err != nil {
			return result, err
		}
		changed, err = in.charts.recall(ctx, result.Objects)
		if err != nil {
			return result, err
		}
	}
	for purpose, objects := range map[purpose]*[]manifest.Object{varyAll: &in.Again, varyUnsure: &in.Unsure} {
		if slices.ContainsFunc(in.charts.answers(), purpose.varies) {
			varied, err := renderTo(purpose)
			if err != nil {
				return result, err
			}
			*objects = varied.Objects
		}
	}
	return result, nil
}

// sorted returns the releases in an order that does not depend on which was rendered first.
func (c *chartCluster) sorted() []*release {
	if c == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(c.releases), func(a, b *release) int { return cmp.Compare(a.id, b.id) })
}

func (c *chartCluster) answers() (all []*answer) {
	for _, one := range c.sorted() {
		all = append(all, one.answers...)
	}
	return all
}

// releaseOf returns the release that an object comes from, or nil.
func (c *chartCluster) releaseOf(object manifest.Object) *release {
	if chart := chartOf(object.Node); c != nil && chart != nil {
		for _, one := range c.releases {
			if one.id == chart.Installation {
				return one
			}
		}
	}
	return nil
}

// Lookup implements helm.Cluster.
func (c *chartCluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	found, err := c.read(ctx, query{apiVersion, kind, namespace, name})
	if err != nil || found == nil {
		return map[string]any{}, err
	}
	if kind == secretKind {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		listed, _ := found["items"].([]any)
		for _, secret := range append([]any{found}, listed...) {
			c.secrets = append(c.secrets, valuesOf(child(secret))...)
		}
	}
	return runtime.DeepCopyJSON(found), nil // a template may change it
}

// live returns the cluster's version of a rendered object, or nil.
func (c *chartCluster) live(ctx context.Context, object manifest.Object) (*kube.Object, error) {
	if isValid := newItem(object).validate() == nil; !isValid { // the plan will say why
		return nil, nil
	}
	namespace := cmp.Or(object.Namespace(), c.namespace)
	found, err := c.read(ctx, query{object.APIVersion(), object.Kind(), namespace, object.Name()})
	if err != nil {
		return nil, fmt.Errorf("reading a %s in namespace %s: %w", object.Kind(), namespace, err)
	}
	if found == nil {
		return nil, nil
	}
	return &kube.Object{Object: found}, nil
}

// read finds nothing of a kind that the cluster does not have, as its definition may be part of this run.
func (c *chartCluster) read(ctx context.Context, q query) (map[string]any, error) {
	return c.objects.Do(q, func() (map[string]any, error) {
		resource, served, err := c.client.Find(ctx, schema.FromAPIVersionAndKind(q.apiVersion, q.kind))
		switch {
		case !served:
			return nil, err
		case q.name == "":
			objects, err := c.client.List(ctx, resource.In(q.namespace), metav1.ListOptions{})
			items := make([]any, len(objects))
			for i, object := range objects {
				items[i] = object.Object
			}
			return map[string]any{"apiVersion": q.apiVersion, "kind": q.kind + "List", "metadata": map[string]any{}, "items": items}, err
		case resource.Namespaced && q.namespace == "":
			return nil, nil
		}
		object, err := c.client.Get(ctx, resource.In(q.namespace).Named(q.name))
		if object == nil {
			return nil, err
		}
		return object.Object, nil
	})
}
