package kube

import (
	"context"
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
	objects, next, err := c.page(ctx, in, metav1.ListOptions{Limit: int64(limit)})
	return objects, next != "", err
}

// List returns all objects of a collection that the options' selectors match.
func (c *Client) List(ctx context.Context, in Collection, options metav1.ListOptions) ([]*Object, error) {
	var all []*Object
	options.Limit = pageSize
	for restarts, pages := 0, 1; ; pages++ {
		objects, next, err := c.page(ctx, in, options)
		switch {
		case apierrors.IsResourceExpired(err) && restarts < maxRestarts:
			all, options.Continue = nil, ""
			restarts++
		case apierrors.IsNotFound(err) && options.Continue != "": // which must not pass for a kind that does not exist
			return nil, errors.New("the next page of the list was not found")
		case err != nil:
			return nil, err
		case next == "":
			return append(all, objects...), nil
		case pages >= maxPages:
			return nil, errEndlessList
		default:
			all, options.Continue = append(all, objects...), next
		}
	}
}

func (c *Client) page(ctx context.Context, in Collection, options metav1.ListOptions) (objects []*Object, next string, err error) {
	var list struct {
		Metadata *metav1.ListMeta `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := c.decode(ctx, &list, func() *rest.Request { return c.query(in, options) }); err != nil {
		return nil, "", err
	}
	if list.Metadata != nil {
		next = list.Metadata.Continue
	}
	if list.Metadata == nil && list.Items == nil || next != "" && next == options.Continue {
		return nil, "", errors.New("the reply is not the next page of a list")
	}
	for _, item := range list.Items {
		object := &Object{Object: item}
		object.SetGroupVersionKind(in.GroupVersionKind) // lists of built-in kinds leave it out
		objects = append(objects, object)
	}
	return objects, next, nil
}

func (c *Client) query(in Collection, options metav1.ListOptions) *rest.Request {
	return in.locate(c.rest.Get()).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
