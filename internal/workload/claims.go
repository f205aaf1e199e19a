package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// addClaims gives the pod a Claim for each claim-backed volume that has none yet.
func (o Options) addClaims(pod *Pod) {
	prefix := pod.Manifest.Namespace + "/"
	for _, volume := range pod.Tree.Get("spec", "volumes").Items() {
		name := volume.Get("name").String()
		if pod.Claim(name) != nil {
			continue
		}
		if claimName := volume.Get("persistentVolumeClaim", "claimName"); claimName != nil {
			pod.Claims = append(pod.Claims, o.ClaimNamed(name, pod.Manifest.Namespace, claimName))
		} else if template := volume.Get("ephemeral", "volumeClaimTemplate"); template != nil {
			pod.Claims = append(pod.Claims, NewClaim(name, prefix+pod.Manifest.Name+"-"+name, template))
		}
	}
}

// ClaimNamed returns the claim that a volume names, which the input may not hold.
func (o Options) ClaimNamed(volume, namespace string, claimName *manifest.Node) Claim {
	var tree *manifest.Node
	if o.Cluster != nil {
		entry, _ := o.Cluster.Find("PersistentVolumeClaim", namespace, claimName.String())
		if len(entry.Rivals) == 0 && !o.Cluster.MayBeElsewhere(entry) {
			tree = entry.Node
		}
	}
	claim := NewClaim(volume, namespace+"/"+claimName.String(), tree)
	claim.At = claimName.Position()
	return claim
}

// NewClaim returns the claim that a controller makes from a template.
func NewClaim(volume, id string, template *manifest.Node) Claim {
	claim := Claim{Volume: volume, ID: id, At: template.Position()}
	spec := &corev1.PersistentVolumeClaimSpec{}
	// The size decides nothing here, and is often a placeholder.
	if node := template.Get("spec"); node.Is(manifest.Map) && node.Without("resources").Decode(spec) == nil {
		claim.Spec, claim.Tree = spec, template
	}
	return claim
}

// CheckClaimTemplate returns what the API server will miss in the claim that a run makes from a template, or nil.
func CheckClaimTemplate(template *manifest.Node) *manifest.Error {
	spec := template.Get("spec")
	switch {
	case !spec.Is(manifest.Map) || spec.Get("resources").IsScalar():
	case spec.Get("resources", "requests", "storage") == nil:
		return manifest.Errorf(spec.Nearest("resources", "requests"), "its claim will be refused, since it has no size").WithHint("add resources.requests.storage")
	case spec.Get("accessModes") == nil:
		return manifest.Errorf(spec.At, "its claim will be refused, since it has no accessModes").WithHint("add accessModes, such as [ReadWriteOnce]")
	}
	return nil
}

// ClaimVolume returns a pod volume that mounts a claim.
func ClaimVolume(name, claimName string, at manifest.Position) *manifest.Node {
	return manifest.NewMap(at).
		With(manifest.NewString(name, at), "name").
		With(manifest.NewString(claimName, at), "persistentVolumeClaim", "claimName")
}

// withClaimTemplates adds a StatefulSet's claims to its first pod. They come
// before the template's own volumes, and replace those of the same name.
func withClaimTemplates(template *manifest.Node, set manifest.Object, namespace string) (*manifest.Node, []Claim) {
	var volumes []*manifest.Node
	var claims []Claim
	for _, claimTemplate := range set.Get("spec", "volumeClaimTemplates").Items() {
		name := claimTemplate.Get("metadata", "name").String()
		claimName := name + "-" + set.Name() + "-0"
		volumes = append(volumes, ClaimVolume(name, claimName, claimTemplate.At))
		claims = append(claims, NewClaim(name, namespace+"/"+claimName, claimTemplate))
	}
	if claims == nil {
		return template, nil
	}
	for _, volume := range template.Get("spec", "volumes").Items() {
		if !slices.ContainsFunc(claims, func(c Claim) bool { return c.Volume == volume.Get("name").String() }) {
			volumes = append(volumes, volume)
		}
	}
	return template.With(manifest.NewList(template.Nearest("spec", "volumes"), volumes...), "spec", "volumes"), claims
}
