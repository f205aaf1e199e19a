package classes

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/client-go/informers"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"landfall/internal/admit"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

var storageKind = kind{group: storagev1.GroupName, name: "StorageClass"}

func (c classes) allowResize(request *admit.Request) (response admit.Response) {
	if request.Source != nil || request.Old.Node == nil || !request.Object().Is("", "PersistentVolumeClaim") {
		return response
	}
	claim, ok := ruling.Typed[*corev1.PersistentVolumeClaim](request.Object())
	old, oldOK := ruling.Typed[*corev1.PersistentVolumeClaim](request.Old)
	if !ok || !oldOK || claim.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
		return response
	}
	at := request.Object().Nearest("spec", "resources", "requests", "storage")
	class, known := c.classOf(old)
	if !known {
		return admit.Response{Unchecked: []finding.Unchecked{{At: at, Reason: "it grows, and whether its StorageClass allows that is not known"}}}
	}
	// The stored claim keeps its class, and one that comes from a manifest is taken to be bound.
	claim.Spec.StorageClassName, old.Spec.StorageClassName, old.Status.Phase = new(class.Name()), new(class.Name()), corev1.ClaimBound
	factory := newFactory()
	_ = factory.Storage().V1().StorageClasses().Informer().GetStore().Add(&storagev1.StorageClass{ // it has metadata
		ObjectMeta: metav1.ObjectMeta{Name: class.Name()}, AllowVolumeExpansion: new(class.Get("allowVolumeExpansion").True()),
	})
	attributes := ruling.Attributes(ruling.InternalClaim(claim), ruling.InternalClaim(old), ruling.Resource("persistentvolumeclaims"), request.Namespace, claim.Name)
	refusal := resizePlugin(factory).Validate(context.Background(), attributes, nil)
	if refusal == nil {
		return response
	}
	found := finding.Finding{
		Rule: finding.ClassRefused, Key: "storage", At: at, Label: fmt.Sprintf("it was %s", old.Spec.Resources.Requests.Storage()), Symptom: refusal.Error(),
		Message: "the API server will refuse to grow the claim: it has no StorageClass", Fix: "undo the change, or move the data to a new claim",
	}
	doubt := request.Fleeting
	if class.Node != nil {
		found.Message = "the API server will refuse to grow the claim: " + ruling.Title(class) + " does not allow expansion"
		found.Because = []manifest.Note{{At: class.Nearest("allowVolumeExpansion"), Text: "allowVolumeExpansion is not true"}}
		found.Fix = "set allowVolumeExpansion: true in the class, if its driver can do that; or move the data to a new claim"
		doubt = cmp.Or(doubt, ruling.Doubt(c.view, class))
	}
	ruling.Refuse(&response, request, found, doubt)
	return response
}

// classOf returns the class of a stored claim, which has no Node if the claim has none, and whether that tells about expansion.
func (c classes) classOf(claim *corev1.PersistentVolumeClaim) (class cluster.Entry, known bool) {
	switch name := volume.GetPersistentVolumeClaimClass(claim); {
	case name != "":
		class, known = c.find(storageKind, name)
	case claim.Spec.StorageClassName != nil || claim.UID != "":
		return class, true
	default:
		class, known = c.view.DefaultStorageClass()
	}
	// A profile and an earlier snapshot leave the field out, whatever it is.
	isAbridged := class.From == cluster.Stock || class.From == cluster.Stored && c.view.Complete(storageKind.name, "")
	field := class.Get("allowVolumeExpansion")
	return class, known && (field.Is(manifest.Bool) || field == nil && !isAbridged)
}

type informerGiver struct {
	informers.SharedInformerFactory
}

func (g informerGiver) Initialize(plugin admission.Interface) {
	plugin.(initializer.WantsExternalKubeInformerFactory).SetExternalKubeInformerFactory(g.SharedInformerFactory)
}

// resizePlugin goes through a registry, since the plugin has no constructor.
func resizePlugin(factory informers.SharedInformerFactory) admission.ValidationInterface {
	registry := admission.NewPlugins()
	resize.Register(registry)
	plugin, _ := registry.InitPlugin(resize.PluginName, nil, informerGiver{factory}) // it is registered, and has its lister
	return plugin.(admission.ValidationInterface)
}
