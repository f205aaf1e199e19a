// Package linked has the Go types of those kinds of Flux and OpenShift that people write, from the projects' own API modules.
// A type tells the fields and what they hold, but no rule for a value.
package linked

import (
	"reflect"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	helmv2beta1 "github.com/fluxcd/helm-controller/api/v2beta1" //nolint:staticcheck // manifests still have it
	helmv2beta2 "github.com/fluxcd/helm-controller/api/v2beta2"
	automationv1 "github.com/fluxcd/image-automation-controller/api/v1"
	reflectorv1 "github.com/fluxcd/image-reflector-controller/api/v1"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	kustomizev1beta2 "github.com/fluxcd/kustomize-controller/api/v1beta2"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1beta3 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	sourcev1beta2 "github.com/fluxcd/source-controller/api/v1beta2"
	appsv1 "github.com/openshift/api/apps/v1"
	buildv1 "github.com/openshift/api/build/v1"
	configv1 "github.com/openshift/api/config/v1"
	consolev1 "github.com/openshift/api/console/v1"
	imagev1 "github.com/openshift/api/image/v1"
	registryv1 "github.com/openshift/api/imageregistry/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	projectv1 "github.com/openshift/api/project/v1"
	quotav1 "github.com/openshift/api/quota/v1"
	routev1 "github.com/openshift/api/route/v1"
	securityv1 "github.com/openshift/api/security/v1"
	templatev1 "github.com/openshift/api/template/v1"
	userv1 "github.com/openshift/api/user/v1"

	"landfall/internal/admit/schemas"
	"landfall/internal/manifest"
)

// The releases of the modules in go.mod.
const (
	flux      = "Flux 2.9"
	openShift = "OpenShift's API of January 2026"
)

type entry struct {
	of      reflect.Type
	release string
}

type table struct {
	kinds   []schemas.Kind
	entries map[schemas.Kind]entry
}

// add takes a nil pointer to each type, which has the name of its kind.
func (t *table) add(release, apiVersion string, pointers ...any) {
	group, version := manifest.SplitAPIVersion(apiVersion)
	for _, pointer := range pointers {
		of := reflect.TypeOf(pointer).Elem()
		kind := schemas.Kind{Group: group, Version: version, Name: of.Name()}
		t.kinds, t.entries[kind] = append(t.kinds, kind), entry{of, release}
	}
}

func of[T any]() *T { return nil }

//nolint:staticcheck // people still write the deprecated versions
var all = sync.OnceValue(func() *table {
	t := &table{entries: map[schemas.Kind]entry{}}
	t.add(flux, "helm.toolkit.fluxcd.io/v2", of[helmv2.HelmRelease]())
	t.add(flux, "helm.toolkit.fluxcd.io/v2beta2", of[helmv2beta2.HelmRelease]())
	t.add(flux, "helm.toolkit.fluxcd.io/v2beta1", of[helmv2beta1.HelmRelease]())
	t.add(flux, "image.toolkit.fluxcd.io/v1", of[automationv1.ImageUpdateAutomation](), of[reflectorv1.ImagePolicy](), of[reflectorv1.ImageRepository]())
	t.add(flux, "kustomize.toolkit.fluxcd.io/v1", of[kustomizev1.Kustomization]())
	t.add(flux, "kustomize.toolkit.fluxcd.io/v1beta2", of[kustomizev1beta2.Kustomization]())
	t.add(flux, "notification.toolkit.fluxcd.io/v1", of[notificationv1.Receiver]())
	t.add(flux, "notification.toolkit.fluxcd.io/v1beta3", of[notificationv1beta3.Alert](), of[notificationv1beta3.Provider]())
	t.add(flux, "source.toolkit.fluxcd.io/v1", of[sourcev1.Bucket](), of[sourcev1.GitRepository](), of[sourcev1.HelmChart](),
		of[sourcev1.HelmRepository](), of[sourcev1.OCIRepository]())
	t.add(flux, "source.toolkit.fluxcd.io/v1beta2", of[sourcev1beta2.Bucket](), of[sourcev1beta2.GitRepository](), of[sourcev1beta2.HelmChart](),
		of[sourcev1beta2.HelmRepository](), of[sourcev1beta2.OCIRepository]())

	t.add(openShift, "apps.openshift.io/v1", of[appsv1.DeploymentConfig]())
	t.add(openShift, "build.openshift.io/v1", of[buildv1.BuildConfig]())
	t.add(openShift, "config.openshift.io/v1", of[configv1.APIServer](), of[configv1.Authentication](), of[configv1.Build](), of[configv1.ClusterVersion](),
		of[configv1.Console](), of[configv1.DNS](), of[configv1.FeatureGate](), of[configv1.Image](), of[configv1.ImageDigestMirrorSet](),
		of[configv1.ImageTagMirrorSet](), of[configv1.Ingress](), of[configv1.Network](), of[configv1.Node](), of[configv1.OAuth](),
		of[configv1.OperatorHub](), of[configv1.Project](), of[configv1.Proxy](), of[configv1.Scheduler]())
	t.add(openShift, "console.openshift.io/v1", of[consolev1.ConsoleCLIDownload](), of[consolev1.ConsoleExternalLogLink](), of[consolev1.ConsoleLink](),
		of[consolev1.ConsoleNotification](), of[consolev1.ConsolePlugin](), of[consolev1.ConsoleQuickStart](), of[consolev1.ConsoleSample](),
		of[consolev1.ConsoleYAMLSample]())
	t.add(openShift, "image.openshift.io/v1", of[imagev1.ImageStream](), of[imagev1.ImageStreamTag]())
	t.add(openShift, "imageregistry.operator.openshift.io/v1", of[registryv1.Config](), of[registryv1.ImagePruner]())
	t.add(openShift, "machineconfiguration.openshift.io/v1", of[machineconfigv1.ContainerRuntimeConfig](), of[machineconfigv1.KubeletConfig](),
		of[machineconfigv1.MachineConfig](), of[machineconfigv1.MachineConfigPool]())
	t.add(openShift, "operator.openshift.io/v1", of[operatorv1.Console](), of[operatorv1.DNS](), of[operatorv1.IngressController](), of[operatorv1.Network]())
	t.add(openShift, "project.openshift.io/v1", of[projectv1.Project](), of[projectv1.ProjectRequest]())
	t.add(openShift, "quota.openshift.io/v1", of[quotav1.ClusterResourceQuota]())
	t.add(openShift, "route.openshift.io/v1", of[routev1.Route]())
	t.add(openShift, "security.openshift.io/v1", of[securityv1.SecurityContextConstraints]())
	t.add(openShift, "template.openshift.io/v1", of[templatev1.Template]())
	t.add(openShift, "user.openshift.io/v1", of[userv1.Group](), of[userv1.User]())
	return t
})

// Type returns a kind's type and names the release that it is of, or returns nil.
func Type(kind schemas.Kind) (reflect.Type, string) {
	found := all().entries[kind]
	return found.of, found.release
}

// Kinds lists them all. Nobody may change the list.
func Kinds() []schemas.Kind { return all().kinds }
