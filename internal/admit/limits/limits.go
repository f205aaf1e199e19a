// Package limits applies a namespace's LimitRanges and ResourceQuotas, in Kubernetes' own code.
package limits

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const (
	rangeKind = "LimitRange"
	quotaKind = "ResourceQuota"
	claimKind = "PersistentVolumeClaim"
)

// listed returns the objects of a core kind in a request's namespace.
func listed(view *cluster.View, kind string, request *admit.Request) []cluster.Entry {
	entries := view.List(kind, cmp.Or(request.Namespace, view.DefaultNamespace))
	return slices.DeleteFunc(entries, func(entry cluster.Entry) bool { return entry.Group() != "" })
}

// hasBlankResources reports whether a pod lacks a request or a limit only because that is filled in later.
// The pod is listed as unchecked for it already.
func hasBlankResources(request *admit.Request) bool {
	return ruling.Written(request).Find(func(node *manifest.Node) bool {
		return (node.Key == "resources" || node.Key == "overhead") && node.Find(fault.IsUnfilled) != nil
	}) != nil
}

// injectorDoubt is for a pod whose requests its controller works out.
func injectorDoubt(request *admit.Request) *manifest.Note {
	if request.Source == nil || request.Source.Injector.Name == "" {
		return nil
	}
	return &manifest.Note{Text: request.Source.Injector.Name + " sets the requests and limits of its pods from the run, its own settings and the LimitRanges"}
}

// A container is one of a pod, and its place there.
type container struct {
	*corev1.Container
	list  string
	index int
}

func containersOf(pod *corev1.Pod) []container {
	var all []container
	for i := range pod.Spec.Containers {
		all = append(all, container{&pod.Spec.Containers[i], "containers", i})
	}
	for i := range pod.Spec.InitContainers {
		all = append(all, container{&pod.Spec.InitContainers[i], "initContainers", i})
	}
	return all
}

func (c container) path(within ...string) []string {
	return append([]string{"spec", c.list, strconv.Itoa(c.index), "resources"}, within...)
}

// ownName is the container's name in reports.
func (c container) ownName(request *admit.Request) string {
	if known := request.Source.Container(c.Name); known != nil {
		return known.OwnName
	}
	return c.Name
}

// A claim is a PersistentVolumeClaim, or one that a StatefulSet makes.
type claim struct {
	*corev1.PersistentVolumeClaim
	tree    *manifest.Node
	subject string
}

func claimsOf(request *admit.Request) []claim {
	object := request.Object()
	trees := []*manifest.Node{object.Node}
	if object.Is("apps", "StatefulSet") && request.Old.Node == nil && object.Get("spec", "replicas").String() != "0" {
		trees = object.Get("spec", "volumeClaimTemplates").Items()
	} else if !object.Is("", claimKind) {
		return nil
	}
	var claims []claim
	for _, tree := range trees {
		whole := tree.With(manifest.NewString("v1", tree.At), "apiVersion").With(manifest.NewString(claimKind, tree.At), "kind")
		typed, ok := ruling.Typed[*corev1.PersistentVolumeClaim](manifest.Object{Node: whole})
		switch {
		case ok && tree == object.Node:
			claims = append(claims, claim{typed, tree, "the claim"})
		case ok:
			subject := "the claims of template " + typed.Name
			typed.Name += "-" + object.Name() + "-0"
			claims = append(claims, claim{typed, tree, subject})
		}
	}
	return claims
}
