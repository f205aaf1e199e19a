package links

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret"
)

var servingCertAnnotations = []string{"service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"}

// madeBy returns the objects that a controller is known to make of one.
func madeBy(maker *item) []*item {
	var made []*item
	makes := func(what kind, name *manifest.Node, suffix string, keys []string, exclusive bool) {
		if name.String() != "" {
			made = append(made, &item{
				Object: maker.Object, id: what.id(maker.id.Namespace, name.Text+suffix), kind: what, unit: maker.unit, at: name.At,
				made: true, keys: keys, exclusive: exclusive,
			})
		}
	}
	spec, own := maker.Get("spec"), maker.Get("metadata", "name")
	switch maker.kind {
	case "ExternalSecret.external-secrets.io":
		policy := spec.Get("target", "creationPolicy").String()
		makes(secretKind, cmp.Or(spec.Get("target", "name"), own), "", externalKeys(spec), policy == "" || policy == "Owner")
	case "SealedSecret.bitnami.com":
		keys := slices.Concat(spec.Get("encryptedData").Keys(), spec.Get("template", "data").Keys())
		if spec.Get("template", "metadata", "annotations", "sealedsecrets.bitnami.com/patch") != nil || maker.Annotation("sealedsecrets.bitnami.com/patch") != "" {
			keys = nil
		}
		makes(secretKind, own, "", keys, false)
	case "Certificate.cert-manager.io":
		keys := []string{"ca.crt", "tls.crt", "tls.key"}
		if spec.Get("keystores") != nil || spec.Get("additionalOutputFormats") != nil {
			keys = nil
		}
		makes(secretKind, spec.Get("secretName"), "", keys, true)
	case "Cluster.postgresql.cnpg.io":
		for _, suffix := range []string{"-app", "-superuser", "-ca", "-server", "-replication"} {
			makes(secretKind, own, suffix, nil, false)
		}
		for _, suffix := range []string{"-rw", "-ro", "-r"} {
			makes(service, own, suffix, nil, false)
		}
	case "ObjectBucketClaim.objectbucket.io":
		makes(secretKind, own, "", nil, false)
		makes(configMap, own, "", nil, false)
	case "EventListener.triggers.tekton.dev":
		makes(service, manifest.NewString("el-"+maker.Name(), maker.at), "", nil, false)
	case service:
		for _, key := range servingCertAnnotations {
			if len(made) == 0 {
				makes(secretKind, maker.Get("metadata", "annotations", key), "", []string{"tls.crt", "tls.key"}, true)
			}
		}
	case "Ingress.networking.k8s.io", gateway:
		if hasMark(maker.Object, "cert-manager.io/", "tls-acme") {
			for _, name := range collect(spec, "tls.*.secretName", "listeners.*.tls.certificateRefs.*.name") {
				makes(secretKind, name, "", nil, false)
			}
		}
	}
	if isCopied(maker) {
		for _, one := range append(slices.Clone(made), maker) {
			made = append(made, &item{Object: maker.Object, id: one.kind.id("", one.id.Name), kind: one.kind, unit: maker.unit, at: one.at, made: true})
		}
	}
	return made
}

// externalKeys returns the keys of an ExternalSecret's Secret, or nil if the store or another writer decides them.
func externalKeys(spec *manifest.Node) []string {
	template, policy := spec.Get("target", "template"), spec.Get("target", "creationPolicy").String()
	keys := template.Get("data").Keys()
	switch {
	case template.Get("templateFrom") != nil || policy != "" && policy != "Owner" || slices.ContainsFunc(keys, isOpen):
		return nil
	case len(keys) > 0 && template.Get("mergePolicy").String() != "Merge":
		return keys
	case !spec.Get("dataFrom").IsEmpty():
		return nil
	}
	return append(keys, texts(spec, "data.*.secretKey")...)
}

// isCopied goes by the annotations of Reflector, kubernetes-replicator and Config Syncer, also in the template of a Secret.
func isCopied(one *item) bool {
	annotations := collect(one.Node, "metadata.annotations.*", "spec.secretTemplate.annotations.*", "spec.template.metadata.annotations.*", "spec.target.template.metadata.annotations.*")
	return slices.ContainsFunc(annotations, func(field *manifest.Node) bool {
		return strings.HasPrefix(field.Key, "reflector.") || strings.HasPrefix(field.Key, "replicator.") || strings.HasPrefix(field.Key, "kubed.")
	})
}

func hasMark(object manifest.Object, words ...string) bool {
	return slices.ContainsFunc(collect(object.Node, "metadata.annotations.*", "metadata.labels.*"), func(mark *manifest.Node) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(mark.Key, word) })
	})
}

// isForController is true of a ConfigMap or Secret that asks a controller to fill it or to read it.
func isForController(object manifest.Object) bool {
	return object.Get("type").String() == "kubernetes.io/service-account-token" ||
		hasMark(object, "inject", "generate", "replicat", "reflect", "sealedsecrets", "cert-manager.io", "secret-type", "grafana_", "tekton.dev/")
}

// MayGainKeys returns the test of whether a controller may add keys to a ConfigMap or a Secret. Who keeps it does not keep the Unit.
func (u *Unit) MayGainKeys() func(manifest.Object) bool { return u.own.mayGainKeys }

func (c *contents) mayGainKeys(object manifest.Object) bool {
	return isForController(object) || c.foreign[object.Name()] || len(c.made.find(object.ID(""))) > 0
}

// keysOf returns the keys of a ConfigMap or a Secret, if all are known. One with no data is there for a controller to fill.
func (u *Unit) keysOf(target *item) (keys []string, known bool) {
	if target.made {
		return target.keys, len(target.keys) > 0
	}
	keys = slices.Concat(target.Get("data").Keys(), target.Get("binaryData").Keys(), target.Get("stringData").Keys())
	return keys, len(keys) > 0 && !slices.Contains(keys, secret.Placeholder) && !u.own.mayGainKeys(target.Object)
}

// comesWithCluster is true of what Kubernetes or OpenShift makes by itself.
func comesWithCluster(id manifest.ID) bool {
	switch kindOf(id.Group, id.Kind) {
	case configMap:
		return id.Name == "kube-root-ca.crt" || id.Name == "openshift-service-ca.crt"
	case account:
		return slices.Contains([]string{"default", "builder", "deployer", "pipeline"}, id.Name)
	case namespaceKind:
		return id.Name == "default" || id.Name == "openshift" || strings.HasPrefix(id.Name, "kube-")
	case service:
		return id.Name == "kubernetes"
	case role:
		return id.Name == "extension-apiserver-authentication-reader" || strings.HasPrefix(id.Name, "system:")
	case clusterRole:
		return slices.Contains([]string{"cluster-admin", "admin", "edit", "view"}, id.Name) || strings.HasPrefix(id.Name, "system:")
	}
	return false
}
