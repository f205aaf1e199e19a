package kube

import (
	"bytes"
	"context"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which the server records landfall's writes.
const FieldManager = "landfall"

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Collection is the objects of one resource in one namespace, or in all if
// Namespace is empty.
type Collection struct {
	Resource
	Namespace string
}

// Address names one object.
type Address struct {
	Collection
	Name string
}

// In returns the collection of a resource in a namespace.
func (r Resource) In(namespace string) Collection {
	if !r.Namespaced {
		namespace = ""
	}
	return Collection{r, namespace}
}

// Named returns the address of a member of the collection.
func (c Collection) Named(name string) Address { return Address{c, name} }

func (c Collection) locate(request *rest.Request) *rest.Request {
	return request.AbsPath(versionPath(c.GroupVersion())).NamespaceIfScoped(c.Namespace, c.Namespace != "").Resource(c.Plural)
}

func (a Address) locate(request *rest.Request) *rest.Request {
	return a.Collection.locate(request).Name(a.Name)
}

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at Address) (*Object, error) {
	var object Object
	err := c.decode(ctx, &object.Object, func() *rest.Request { return at.locate(c.rest.Get()) })
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return &object, nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Patch is one write.
type Patch struct {
	Type   types.PatchType
	Body   any
	DryRun bool
	// Force takes the fields that other managers own, in a server-side apply.
	Force bool
	// Strict refuses unknown fields, as a server-side apply always does.
	Strict bool
}

// Patch writes to an object, and returns what the server made of it.
func (c *Client) Patch(ctx context.Context, at Address, patch Patch) (*Object, error) {
	body, err := json.Marshal(patch.Body)
	if err != nil {
		return nil, err
	}
	var object Object
	err = c.decode(ctx, &object.Object, func() *rest.Request {
		request := at.locate(c.rest.Patch(patch.Type)).Param("fieldManager", FieldManager).Body(body)
		if patch.DryRun {
			request.Param("dryRun", metav1.DryRunAll)
		}
		if patch.Strict {
			request.Param("fieldValidation", metav1.FieldValidationStrict)
		}
		if patch.Force {
			request.Param("force", "true")
		}
		return request
	})
	if err != nil {
		return nil, err
	}
	return &object, nil
}

// Create adds an object that has no unknown fields, and returns what the server made of it.
func (c *Client) Create(ctx context.Context, in Collection, object *Object, dryRun bool) (*Object, error) {
	body, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	var created Object
	err = c.decode(ctx, &created.Object, func() *rest.Request {
		return in.locate(c.rest.Post()).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
			SetHeader("Content-Type", "application/json").Body(body)
	})
	if err != nil {
		return nil, err
	}
	return &created, nil
}

// Delete removes the object with this UID, and not a later one of its name.
// The server removes its dependents afterwards.
func (c *Client) Delete(ctx context.Context, at Address, uid types.UID) error {
	body, err := json.Marshal(metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return err
	}
	_, err = c.send(ctx, func() *rest.Request {
		return at.locate(c.rest.Delete()).SetHeader("Content-Type", "application/json").Body(body)
	})
	return ignoreNotFound(err)
}

// AsDeleted returns an object as it was when it was deleted, some time after the given
// resourceVersion. It returns nil if the server does not remember that.
func (c *Client) AsDeleted(ctx context.Context, at Address, since string) (*Object, error) {
	options := metav1.ListOptions{Watch: true, ResourceVersion: since, FieldSelector: "metadata.name=" + fields.EscapeValue(at.Name), TimeoutSeconds: new(int64(2))}
	body, err := c.send(ctx, func() *rest.Request { return c.query(at.Collection, options) })
	for line := range bytes.Lines(body) {
		var event struct {
			Type   string         `json:"type"`
			Object map[string]any `json:"object"`
		}
		if json.Unmarshal(line, &event) == nil && event.Type == "DELETED" {
			return &Object{Object: event.Object}, nil
		}
	}
	return nil, err
}

// Log returns the last lines that a container wrote, or that its previous run did.
func (c *Client) Log(ctx context.Context, pod Address, container string, previous bool, lines int) (string, error) {
	body, err := c.send(ctx, func() *rest.Request {
		return pod.locate(c.rest.Get()).SubResource("log").Param("container", container).
			Param("previous", strconv.FormatBool(previous)).Param("tailLines", strconv.Itoa(lines)).Param("limitBytes", "1048576")
	})
	return string(body), err
}
