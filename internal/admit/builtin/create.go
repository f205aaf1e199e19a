package builtin

import (
	"context"

	"k8s.io/apiserver/pkg/authentication/user"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
)

// generatedSuffix stands for the random end of a generated name.
const generatedSuffix = "xxxxx"

// GeneratedName returns a name that the server could make of a generateName.
func GeneratedName(prefix string) string {
	return prefix[:min(len(prefix), 63-len(generatedSuffix))] + generatedSuffix
}

// An incoming is an object in the server's own form, with what its strategy needs.
type incoming struct {
	runtime.Object
	strategy rest.RESTCreateUpdateStrategy
	kind     schema.GroupVersionKind
}

// receive takes an object that has its defaults. It reports false for a kind that has no strategy here.
func receive(typed runtime.Object, namespace string) (incoming, bool) {
	kinds, _, _ := legacyscheme.Scheme.ObjectKinds(typed) // the scheme made it
	in := incoming{kind: kinds[0], strategy: strategies()[kinds[0].GroupKind()]}
	if in.strategy == nil {
		return in, false
	}
	var err error
	in.Object, err = legacyscheme.Scheme.ConvertToVersion(typed, runtime.InternalGroupVersioner)
	if err != nil {
		return in, false
	}
	metadata, _ := meta.Accessor(in.Object) // every stored kind has it
	if prefix := metadata.GetGenerateName(); metadata.GetName() == "" && prefix != "" {
		metadata.SetName(GeneratedName(prefix))
	}
	if !in.strategy.NamespaceScoped() {
		namespace = ""
	}
	metadata.SetNamespace(namespace)
	metadata.SetManagedFields(nil)
	return in, true
}

func (in incoming) context(verb string) context.Context {
	metadata, _ := meta.Accessor(in.Object)
	plural, _ := meta.UnsafeGuessKindToResource(in.kind)
	ctx := request.WithUser(context.Background(), &user.DefaultInfo{Groups: []string{user.SystemPrivilegedGroup}}) // rights are judged elsewhere
	return request.WithRequestInfo(request.WithNamespace(ctx, metadata.GetNamespace()), &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, APIGroup: in.kind.Group, APIVersion: in.kind.Version, Resource: plural.Resource,
	})
}

// create returns an object as it would be stored, and the server's errors. It has no Object for a kind that has no strategy here.
func create(typed runtime.Object, namespace string) (incoming, field.ErrorList) {
	in, ok := receive(typed, namespace)
	if !ok {
		return incoming{}, nil
	}
	metadata, _ := meta.Accessor(in.Object)
	rest.WipeObjectMetaSystemFields(metadata)
	rest.FillObjectMetaSystemFields(metadata)
	metadata.SetUID("00000000-0000-4000-8000-000000000000") // a Job's selector is made of it, and no message may differ between runs
	if service, ok := in.Object.(*core.Service); ok {
		allocate(&service.Spec)
	}
	ctx := in.context("create")
	in.strategy.PrepareForCreate(ctx, in.Object)
	return in, rest.ValidateCreate(ctx, in.Object, in.strategy)
}
