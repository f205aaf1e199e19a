package kustomize

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/versions"
)

// builtinConfig returns the field specs of a release of kustomize.
func builtinConfig(version versions.Version) *config {
	config, _ := builtinConfigs.Do(versions.Kustomize.Or(version), func() (*config, error) { return newBuiltinConfig(version), nil })
	return config
}

var builtinConfigs once.Map[versions.Version, *config]

// newBuiltinConfig keeps kustomize's gaps and slips: a fuller table would give other output.
// In a row, a kind is "Kind" or "group/version/Kind" with any part empty, and a final "+" on a path means create.
func newBuiltinConfig(version versions.Version) *config {
	templateLabels := metadataSpecs("labels", "apps//StatefulSet")
	claimLabels := rows("apps//StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels+")
	specs := map[string]fieldSpecs{
		"namePrefix": rows("", "metadata/name"),
		"nameSuffix": rows("", "metadata/name"),
		"namespace": slices.Concat(
			rows("Namespace", "metadata/name+"),
			rows("apiregistration.k8s.io//APIService", "spec/service/namespace+"),
			rows("apiextensions.k8s.io//CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service/namespace")),
		"commonLabels":      slices.Concat(selectorSpecs(), templateLabels, claimLabels),
		"templateLabels":    slices.Concat(templateLabels, claimLabels),
		"commonAnnotations": metadataSpecs("annotations", "StatefulSet"),
		"images": rows("", under("spec/ spec/template/spec/",
			"containers[]/image+ initContainers[]/image+ volumes[]/image/reference+")),
		"replicas":     rows("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas+"),
		"varReference": varSpecs(),
	}
	if versions.ClaimTemplatesApart.In(version) {
		specs["templateLabels"], specs["volumeClaimTemplateLabels"] = templateLabels, claimLabels
	}
	if versions.CronJobImageVolumes.In(version) {
		specs["images"] = append(specs["images"], rows("", cronJobSpec+"volumes[]/image/reference+")...)
	}
	return (&config{specs: specs, references: references(), builtin: true}).sorted()
}

// rows returns a spec for each of the kinds and each of the paths; spaces separate both.
func rows(kinds, paths string) fieldSpecs {
	var specs fieldSpecs
	for kind := range strings.SplitSeq(kinds, " ") {
		for path := range strings.FieldsSeq(paths) {
			path, create := strings.CutSuffix(path, "+")
			specs = append(specs, newFieldSpec(kindNamed(kind), path, create))
		}
	}
	return specs
}

func kindNamed(name string) gvk {
	slash := strings.LastIndex(name, "/")
	group, version := manifest.SplitAPIVersion(name[:max(slash, 0)])
	return gvk{group, version, name[slash+1:]}
}

// under puts each of the prefixes before each of the paths.
func under(prefixes, paths string) string {
	var all []string
	for prefix := range strings.FieldsSeq(prefixes) {
		for path := range strings.FieldsSeq(paths) {
			all = append(all, prefix+path)
		}
	}
	return strings.Join(all, " ")
}

const (
	templateSpec = "spec/template/spec/"
	cronJobSpec  = "spec/jobTemplate/spec/template/spec/"
	containers   = "containers/ initContainers/"
	rbac         = "rbac.authorization.k8s.io//"
	admission    = "admissionregistration.k8s.io//"
)

func metadataSpecs(field, statefulSet string) fieldSpecs {
	path := "metadata/" + field + "+"
	return slices.Concat(
		rows("", path),
		rows("/v1/ReplicationController Deployment ReplicaSet DaemonSet batch//Job "+statefulSet, "spec/template/"+path),
		rows("batch//CronJob", under("spec/jobTemplate/ spec/jobTemplate/spec/template/", path)))
}

func selectorSpecs() fieldSpecs {
	terms := under("affinity/podAffinity/ affinity/podAntiAffinity/",
		"preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/ requiredDuringSchedulingIgnoredDuringExecution/")
	return slices.Concat(
		rows("/v1/Service /v1/ReplicationController", "spec/selector+"),
		rows("Deployment ReplicaSet DaemonSet apps//StatefulSet", "spec/selector/matchLabels+"),
		rows("apps//Deployment apps//StatefulSet", under(templateSpec, under(terms+" topologySpreadConstraints/", "labelSelector/matchLabels"))),
		rows("batch//Job policy//PodDisruptionBudget", "spec/selector/matchLabels"),
		rows("batch//CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
		rows("networking.k8s.io//NetworkPolicy", under("spec/ spec/ingress/from/ spec/egress/to/", "podSelector/matchLabels")))
}

func varSpecs() fieldSpecs {
	fields := under(containers, "args command env/value volumeMounts/mountPath")
	return slices.Concat(
		rows("Pod", under("spec/", fields+" volumes/nfs/server")),
		rows("DaemonSet Deployment Job ReplicaSet", under(templateSpec, fields+" volumes/nfs/server")),
		rows("StatefulSet", under(templateSpec, fields)+" spec/volumeClaimTemplates/spec/nfs/server"),
		rows("CronJob", under(cronJobSpec, fields)+" spec/jobTemplate/spec/template/volumes/nfs/server"),
		rows("Deployment", "spec/template/metadata/annotations"),
		rows("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName"),
		rows("Service", "spec/ports/port spec/ports/targetPort"),
		rows("PersistentVolume", "spec/nfs/server"),
		rows("", "metadata/labels metadata/annotations"))
}

func references() []reference {
	// The two sets of workloads in whose pods kustomize looks.
	dataUsers := func(paths string) fieldSpecs {
		return slices.Concat(rows("/v1/Pod", under("spec/", paths)), rows("PodTemplate", under("template/spec/", paths)),
			rows("Deployment ReplicaSet DaemonSet StatefulSet Job", under(templateSpec, paths)), rows("CronJob", under(cronJobSpec, paths)))
	}
	podOwners := func(path string) fieldSpecs {
		return slices.Concat(rows("Pod", "spec/"+path),
			rows("StatefulSet Deployment ReplicationController Job DaemonSet", templateSpec+path), rows("CronJob", cronJobSpec+path))
	}
	to := func(kind string, from ...fieldSpecs) reference {
		return reference{kindNamed(kind), slices.Concat(from...)}
	}
	scaled := rows("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")
	const annotation = "metadata/annotations/"
	return []reference{
		to("Deployment", scaled), to("ReplicationController", scaled), to("ReplicaSet", scaled), to("StatefulSet", scaled),
		to("/v1/ConfigMap",
			dataUsers("volumes/configMap/name volumes/projected/sources/configMap/name "+
				under(containers, "env/valueFrom/configMapKeyRef/name envFrom/configMapRef/name")),
			rows("Node", "spec/configSource/configMap"),
			rows("Role ClusterRole", "rules/resourceNames"),
			rows("Ingress", annotation+`nginx.ingress.kubernetes.io\/fastcgi-params-configmap`)),
		to("/v1/Secret",
			dataUsers("volumes/secret/secretName volumes/projected/sources/secret/name imagePullSecrets/name "+
				under(containers, "env/valueFrom/secretKeyRef/name envFrom/secretRef/name")),
			rows("Ingress", "spec/tls/secretName "+under(annotation,
				`ingress.kubernetes.io\/auth-secret nginx.ingress.kubernetes.io\/auth-secret nginx.ingress.kubernetes.io\/auth-tls-secret`)),
			rows("Ingress", "spec/tls/secretName"), // twice, so that a new name is looked up again
			rows("ServiceAccount", "imagePullSecrets/name"),
			rows("StorageClass", under("parameters/", "secretName adminSecretName userSecretName secretRef")),
			rows("Role ClusterRole", "rules/resourceNames"),
			rows("serving.knative.dev/v1/Service", templateSpec+"containers/env/valueFrom/secretKeyRef/name"),
			rows("PersistentVolume", "spec/azureFile/secretName")),
		to("/v1/Service",
			rows("apps//StatefulSet", "spec/serviceName"),
			rows("Ingress", "spec/rules/http/paths/backend/serviceName spec/backend/serviceName "+
				"spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name"),
			rows("apiregistration.k8s.io//APIService", "spec/service/name"),
			rows(under(admission, "ValidatingWebhookConfiguration MutatingWebhookConfiguration"), "webhooks/clientConfig/service")),
		to(rbac+"Role", rows(rbac+"RoleBinding", "roleRef/name")),
		to(rbac+"ClusterRole", rows(under(rbac, "RoleBinding ClusterRoleBinding"), "roleRef/name")),
		to("/v1/ServiceAccount", rows(under(rbac, "RoleBinding ClusterRoleBinding"), "subjects"), podOwners("serviceAccountName")),
		to("/v1/PersistentVolumeClaim", podOwners("volumes/persistentVolumeClaim/claimName")),
		to("/v1/PersistentVolume", rows("PersistentVolumeClaim", "spec/volumeName"), rows("ClusterRole", "rules/resourceNames")),
		to("storage.k8s.io/v1/StorageClass",
			rows("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
			rows("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName")),
		to("scheduling.k8s.io/v1/PriorityClass", podOwners("priorityClassName")),
		// kustomize misspells this group, so no IngressClass ever matches.
		{gvk{"networking.k8s.io/v1", "v1", "IngressClass"}, rows("Ingress", "spec/ingressClassName")},
		to(admission+"ValidatingAdmissionPolicy", rows(admission+"ValidatingAdmissionPolicyBinding", "spec/policyName")),
	}
}
