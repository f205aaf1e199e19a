package kube

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

// Resource says where the server keeps the objects of one kind.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
}

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}

// Resources lists what the server has in one API version: nothing, if it does
// not serve that version.
func (c *Client) Resources(ctx context.Context, version schema.GroupVersion) ([]Resource, error) {
	c.mu.Lock()
	resources, known := c.resources[version.String()]
	c.mu.Unlock()
	if known {
		return resources, nil
	}
	var list metav1.APIResourceList
	err := c.decode(ctx, &list, func() *rest.Request { return c.rest.Get().AbsPath(versionPath(version)) })
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			resources = append(resources, Resource{version.WithKind(r.Kind), r.Name, r.Namespaced})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resources[version.String()] = resources
	return resources, nil
}

// GetJSON returns what is at a path, as the server wrote it.
func (c *Client) GetJSON(ctx context.Context, path string) (body json.RawMessage, err error) {
	err = c.decode(ctx, &body, func() *rest.Request { return c.rest.Get().AbsPath(path) })
	return body, err
}

// Version returns the server's version, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info apiversion.Info
	err := c.decode(ctx, &info, func() *rest.Request { return c.rest.Get().AbsPath("/version") })
	return info.GitVersion, err
}

// GroupVersions lists the API versions that the server has.
func (c *Client) GroupVersions(ctx context.Context) ([]schema.GroupVersion, error) {
	var list metav1.APIGroupList
	err := c.decode(ctx, &list, func() *rest.Request { return c.rest.Get().AbsPath("/apis") })
	all := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range list.Groups {
		for _, v := range group.Versions {
			all = append(all, schema.GroupVersion{Group: group.Name, Version: v.Version})
		}
	}
	return all, err
}

// Find returns the resource of a kind, and whether the server has one. With no
// version named, it takes the first that has the kind, in the server's order
// of preference.
func (c *Client) Find(ctx context.Context, kind schema.GroupVersionKind) (Resource, bool, error) {
	versions, err := c.versions(ctx, kind)
	if err != nil {
		return Resource{}, false, err
	}
	for _, version := range versions {
		resources, err := c.Resources(ctx, schema.GroupVersion{Group: kind.Group, Version: version})
		if err != nil {
			return Resource{}, false, err
		}
		for _, r := range resources {
			if r.Kind == kind.Kind {
				return r, true, nil
			}
		}
	}
	return Resource{}, false, nil
}

func (c *Client) versions(ctx context.Context, kind schema.GroupVersionKind) ([]string, error) {
	switch {
	case kind.Version != "":
		return []string{kind.Version}, nil
	case kind.Group == "":
		return []string{"v1"}, nil
	}
	var group metav1.APIGroup
	err := c.decode(ctx, &group, func() *rest.Request { return c.rest.Get().AbsPath("/apis", kind.Group) })
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	var versions []string
	for _, v := range group.Versions {
		versions = append(versions, v.Version)
	}
	return versions, nil
}
