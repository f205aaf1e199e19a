package admit

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

const (
	accountKind = "ServiceAccount"
	tokenPath   = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// withAccountName returns a copy of a pod that names the account it runs as.
func withAccountName(pod *corev1.Pod) *corev1.Pod {
	pod = policy.Copy(pod)
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default")
	return pod
}

func (r *review) accountAt() manifest.Position {
	if spec := r.source.Tree.Get("spec"); spec.Get("serviceAccountName") == nil {
		return spec.Nearest("serviceAccount")
	}
	return r.source.At("spec", "serviceAccountName")
}

func (r *review) addServiceAccount() {
	name := r.Pod.Spec.ServiceAccountName
	account, found := r.cluster.Find(accountKind, r.namespace.name, name)
	if !found && !r.comesWithNamespace(name) && !placeholder.In(name) && r.refuseMissingAccount(name) {
		return
	}
	r.Chain = append(r.Chain, manifest.Note{At: r.accountAt(), Text: "the pod runs as service account " + name})
	automount := account.Get("automountServiceAccountToken").IsNull() || account.Get("automountServiceAccountToken").True()
	if own := r.Pod.Spec.AutomountServiceAccountToken; own != nil {
		automount = *own
	}
	if automount {
		mountToken(r.Pod)
	}
}

func (r *review) comesWithNamespace(account string) bool {
	return account == "default" || r.cluster.Platform == cluster.OpenShift && (account == "builder" || account == "deployer")
}

// refuseMissingAccount does so only with evidence, as the cluster may hold what the input does not.
func (r *review) refuseMissingAccount(name string) bool {
	f := finding.Finding{
		Message: "the pod will be refused: service account " + name + " does not exist",
		At:      r.accountAt(), Label: "no such account in namespace " + r.namespace.name,
		Fix: "add the ServiceAccount, or name one that exists",
	}
	if near, ok := r.nearAccount(name); ok {
		f.Because = append(f.Because, manifest.Note{At: near.Nearest("metadata", "name"), Text: "the input defines " + near.Name() + ", which no pod uses"})
		f.Fix = "name service account " + near.Name()
	} else if r.cluster.Complete(accountKind, r.namespace.name) {
		f.Because = append(f.Because, manifest.Note{Text: "it is in neither the cluster nor the input"})
	} else {
		return false
	}
	r.refuse(r.forbidden("error looking up service account %s/%s: serviceaccount %q not found", r.namespace.name, name, name), f)
	return true
}

// nearAccount returns an account of the root that the name is probably a slip for.
func (r *review) nearAccount(name string) (cluster.Entry, bool) {
	unused := slices.DeleteFunc(slices.Clone(r.namespace.ownAccounts()), func(own string) bool { return r.accountsInUse()[own] })
	nearest, ok := manifest.Closest(name, unused)
	if !ok {
		return cluster.Entry{}, false
	}
	return r.cluster.Find(accountKind, r.namespace.name, nearest)
}

// mountToken gives the token to each container that has nothing at its path.
func mountToken(pod *corev1.Pod) {
	volume := TokenVolume
	own := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, "kube-api-access-") })
	if own >= 0 {
		volume = pod.Spec.Volumes[own].Name
	}
	needed := false
	for _, c := range policy.Containers(pod) {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenPath }) {
			c.VolumeMounts = slices.Concat(c.VolumeMounts, []corev1.VolumeMount{{Name: volume, ReadOnly: true, MountPath: tokenPath}})
			needed = true
		}
	}
	if needed && own < 0 {
		pod.Spec.Volumes = slices.Concat(pod.Spec.Volumes, []corev1.Volume{{Name: volume, VolumeSource: corev1.VolumeSource{Projected: tokenSource()}}})
	}
}

func tokenSource() *corev1.ProjectedVolumeSource {
	return &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
			}}},
		},
	}
}
