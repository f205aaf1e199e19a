package kube

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	pageSize = 500
	// maxRestarts bounds how often a list starts over because its next page has expired.
	maxRestarts = 2
)

// Page returns the first objects of a collection, and whether more remain.
func (c *Client) Page(ctx context.Context, in Collection, limit int) (objects []*Object, more bool, err error) {
	items, next, err := readPage[map[string]any](ctx, c, in.locate, metav1.ListOptions{Limit: int64(limit)})
	return in.objects(items), next != "", err
}

// List returns all objects of a collection that the options' selectors match.
func (c *Client) List(ctx context.Context, in Collection, options metav1.ListOptions) ([]*Object, error) {
	items, err := readPages[map[string]any](ctx, c, in.locate, options)
	return in.objects(items), err
}

// ListJSON returns all items of the list at a path, as the server wrote them.
func (c *Client) ListJSON(ctx context.Context, path string) ([]json.RawMessage, error) {
	return readPages[json.RawMessage](ctx, c, func(request *rest.Request) *rest.Request { return request.AbsPath(path) }, metav1.ListOptions{})
}

// GetJSON returns what is at a path, as the server wrote it.
func (c *Client) GetJSON(ctx context.Context, path string) (body json.RawMessage, err error) {
	err = c.decode(ctx, &body, func() *rest.Request { return c.rest.Get().AbsPath(path) })
	return body, err
}

func (c Collection) objects(items []map[string]any) []*Object {
	objects := make([]*Object, len(items))
	for i, item := range items {
		objects[i] = &Object{Object: item}
		objects[i].SetGroupVersionKind(c.GroupVersionKind) // lists of built-in kinds leave it out
	}
	return objects
}

// A locator points a request at a collection.
type locator func(*rest.Request) *rest.Request

func readPages[Item any](ctx context.Context, c *Client, locate locator, options metav1.ListOptions) ([]Item, error) {
	var all []Item
	options.Limit = pageSize
	for restarts := 0; ; {
		items, next, err := readPage[Item](ctx, c, locate, options)
		switch {
		case apierrors.IsResourceExpired(err) && restarts < maxRestarts:
			all, options.Continue = nil, ""
			restarts++
		case apierrors.IsNotFound(err) && options.Continue != "": // which must not pass for a kind that does not exist
			return nil, errors.New("the next page of the list was not found")
		case err != nil:
			return nil, err
		case next == "":
			return append(all, items...), nil
		default:
			all, options.Continue = append(all, items...), next
		}
	}
}

func readPage[Item any](ctx context.Context, c *Client, locate locator, options metav1.ListOptions) (items []Item, next string, err error) {
	var page struct {
		Metadata *metav1.ListMeta `json:"metadata"`
		Items    []Item           `json:"items"`
	}
	if err := c.decode(ctx, &page, func() *rest.Request { return withOptions(locate(c.rest.Get()), options) }); err != nil {
		return nil, "", err
	}
	if page.Metadata != nil {
		next = page.Metadata.Continue
	}
	if page.Metadata == nil && page.Items == nil || next != "" && next == options.Continue {
		return nil, "", errors.New("the reply is not the next page of a list")
	}
	return page.Items, next, nil
}

func withOptions(request *rest.Request, options metav1.ListOptions) *rest.Request {
	return request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
