package links

import (
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// A kind is written as Kind.group, or as Kind alone in the core group.
type kind string

const (
	configMap     kind = "ConfigMap"
	secretKind    kind = "Secret"
	claim         kind = "PersistentVolumeClaim"
	account       kind = "ServiceAccount"
	service       kind = "Service"
	namespaceKind kind = "Namespace"
	role          kind = "Role.rbac.authorization.k8s.io"
	clusterRole   kind = "ClusterRole.rbac.authorization.k8s.io"
	storageClass  kind = "StorageClass.storage.k8s.io"
	definition    kind = "CustomResourceDefinition.apiextensions.k8s.io"
	operatorGroup kind = "OperatorGroup.operators.coreos.com"
	subscription  kind = "Subscription.operators.coreos.com"
	helmRelease   kind = "HelmRelease.helm.toolkit.fluxcd.io"
	kustomization kind = "Kustomization.kustomize.toolkit.fluxcd.io"
	application   kind = "Application.argoproj.io"
	// podSpec stands for the spec of a pod, wherever it is.
	podSpec kind = "PodSpec"
)

func kindOf(group, name string) kind { return kind(strings.TrimSuffix(name+"."+group, ".")) }

func (k kind) split() (group, name string) {
	name, group, _ = strings.Cut(string(k), ".")
	return group, name
}

// isClusterWide goes by the name, for the kinds that the table leads from or to.
func (k kind) isClusterWide() bool {
	_, name := k.split()
	return k == namespaceKind || k == definition || strings.HasPrefix(name, "Cluster") && name != "Cluster" ||
		strings.HasSuffix(name, "Class") || strings.HasSuffix(name, "WebhookConfiguration") || strings.Contains(name, "AdmissionPolicy") || name == "APIService"
}

// holdsData is true of the kinds that programs also find by a name in their own settings, so that one may be in use with no reference to it.
func (k kind) holdsData() bool { return k == configMap || k == secretKind || k == claim }

// A need says what follows if nothing has the object, and there is no evidence that it was meant to.
type need int

const (
	// The zero value joins "the cluster must already have".
	_ need = iota
	// quiet is for what a platform or an operator mostly brings.
	quiet
	// deployers is listed by the deployer that needs it.
	deployers
	// spare does no harm if it is absent. It only shows that an object is in use.
	spare
)

// A row is one field that names another object. Where the field is called name or secretName,
// those beside it count too: kind, group, apiGroup, apiVersion, namespace, key, items and optional.
type row struct {
	// from lists kinds, and paths lists paths as each takes them. Spaces part both.
	from, paths string
	to          kind
	need        need
	// outcome is what becomes of the object without its target.
	outcome string
	// port lists the paths, from beside the field, to a port of the Service.
	port string
	// podPort is in its place the path, from the top, to a port of the Service's pods.
	podPort string
	// takesTargetPort, which may be nil, reports whether a targetPort of the Service will do for an object too.
	takesTargetPort func(manifest.Object) bool
	// key is the one that is read if the field beside it, which keyField names, is not set.
	key, keyField string
}

const (
	ingress  = "Ingress.networking.k8s.io Ingress.extensions"
	routes   = "HTTPRoute.gateway.networking.k8s.io GRPCRoute.gateway.networking.k8s.io TLSRoute.gateway.networking.k8s.io TCPRoute.gateway.networking.k8s.io UDPRoute.gateway.networking.k8s.io"
	bindings = "RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io"
	webhooks = "ValidatingWebhookConfiguration.admissionregistration.k8s.io MutatingWebhookConfiguration.admissionregistration.k8s.io"
	monitors = "ServiceMonitor.monitoring.coreos.com PodMonitor.monitoring.coreos.com"
	sources  = "GitRepository.source.toolkit.fluxcd.io OCIRepository.source.toolkit.fluxcd.io HelmRepository.source.toolkit.fluxcd.io Bucket.source.toolkit.fluxcd.io"

	noStart  = "will not start"
	noRoute  = "will not route"
	noGrant  = "will grant nothing"
	noDeploy = "will not be deployed"
	noReady  = "will not become ready"
	noScale  = "will scale nothing"
)

var table = []row{
	{from: string(podSpec), to: secretKind, outcome: noStart, paths: `containers.*.env.*.valueFrom.secretKeyRef.name containers.*.envFrom.*.secretRef.name
		initContainers.*.env.*.valueFrom.secretKeyRef.name initContainers.*.envFrom.*.secretRef.name
		volumes.*.secret.secretName volumes.*.projected.sources.*.secret.name`},
	{from: string(podSpec), to: configMap, outcome: noStart, paths: `containers.*.env.*.valueFrom.configMapKeyRef.name containers.*.envFrom.*.configMapRef.name
		initContainers.*.env.*.valueFrom.configMapKeyRef.name initContainers.*.envFrom.*.configMapRef.name
		volumes.*.configMap.name volumes.*.projected.sources.*.configMap.name`},
	{from: string(podSpec), paths: "volumes.*.persistentVolumeClaim.claimName", to: claim, outcome: noStart},
	{from: string(podSpec), paths: "serviceAccountName", to: account, outcome: noStart},
	{from: string(podSpec) + " ServiceAccount", paths: "imagePullSecrets.*.name secrets.*.name", to: secretKind, need: spare},

	{from: string(claim), paths: "spec.storageClassName", to: storageClass, need: quiet, outcome: "will not be bound"},
	{from: "StatefulSet.apps", paths: "spec.volumeClaimTemplates.*.spec.storageClassName", to: storageClass, need: quiet, outcome: noStart},
	{from: "StatefulSet.apps", paths: "spec.serviceName", to: service, need: spare},

	{from: ingress, paths: "spec.rules.*.http.paths.*.backend.service.name spec.defaultBackend.service.name", to: service, outcome: noRoute, port: "port.number port.name",
		takesTargetPort: isForNginx},
	{from: ingress, paths: "spec.rules.*.http.paths.*.backend.serviceName spec.backend.serviceName", to: service, outcome: noRoute, port: "servicePort", takesTargetPort: isForNginx},
	{from: ingress, paths: "spec.tls.*.secretName", to: secretKind, need: quiet, outcome: "will not serve its certificate"},
	{from: ingress, paths: "spec.ingressClassName", to: "IngressClass.networking.k8s.io", need: quiet, outcome: noRoute},
	{from: "Route.route.openshift.io Route", paths: "spec.to.name spec.alternateBackends.*.name", to: service, outcome: noRoute, podPort: "spec.port.targetPort"},
	{from: routes, paths: "spec.rules.*.backendRefs.*.name", to: service, outcome: noRoute, port: "port"},
	{from: routes, paths: "spec.parentRefs.*.name", to: gateway, need: quiet, outcome: noRoute},
	{from: string(gateway), paths: "spec.listeners.*.tls.certificateRefs.*.name", to: secretKind, need: quiet, outcome: "will not serve its certificate"},
	{from: "IngressRoute.traefik.io IngressRoute.traefik.containo.us", paths: "spec.routes.*.services.*.name", to: service, need: quiet, outcome: noRoute, port: "port"},
	{from: "VirtualService.networking.istio.io", to: service, need: quiet, outcome: noRoute, port: "port.number",
		paths: "spec.http.*.route.*.destination.host spec.tcp.*.route.*.destination.host spec.tls.*.route.*.destination.host"},
	{from: "IngressRoute.traefik.io IngressRoute.traefik.containo.us", paths: "spec.routes.*.middlewares.*.name", to: "Middleware.traefik.io", need: quiet, outcome: noRoute},
	{from: "IngressRoute.traefik.io IngressRoute.traefik.containo.us", paths: "spec.tls.secretName", to: secretKind, need: quiet, outcome: "will not serve its certificate"},
	{from: string(gateway), paths: "spec.gatewayClassName", to: "GatewayClass.gateway.networking.k8s.io", need: quiet, outcome: noRoute},
	{from: "Rollout.argoproj.io", to: service, outcome: "will not roll out", paths: `spec.strategy.blueGreen.activeService spec.strategy.blueGreen.previewService
		spec.strategy.canary.canaryService spec.strategy.canary.stableService`},
	{from: "Rollout.argoproj.io", paths: "spec.workloadRef.name", to: "Deployment.apps", outcome: "will not roll out"},
	{from: webhooks, paths: "webhooks.*.clientConfig.service.name", to: service, outcome: "will not reach its webhook", port: "port"},
	{from: "APIService.apiregistration.k8s.io", paths: "spec.service.name", to: service, outcome: noReady, port: "port"},

	{from: "HorizontalPodAutoscaler.autoscaling ScaledObject.keda.sh", paths: "spec.scaleTargetRef.name", to: "Deployment.apps", outcome: noScale},
	{from: "VerticalPodAutoscaler.autoscaling.k8s.io", paths: "spec.targetRef.name", to: "Deployment.apps", need: quiet, outcome: noScale},
	{from: "ScaledObject.keda.sh ScaledJob.keda.sh", paths: "spec.triggers.*.authenticationRef.name", to: "TriggerAuthentication.keda.sh", need: quiet, outcome: noScale},
	{from: monitors, to: secretKind, need: quiet, outcome: "will scrape nothing", paths: `spec.*.*.bearerTokenSecret.name spec.*.*.authorization.credentials.name
		spec.*.*.basicAuth.*.name spec.*.*.tlsConfig.*.secret.name spec.*.*.tlsConfig.keySecret.name`},

	{from: bindings, paths: "roleRef.name", to: role, need: quiet, outcome: noGrant},
	{from: bindings, paths: "subjects.*.name", to: account, need: quiet, outcome: noGrant},

	{from: "Certificate.cert-manager.io", paths: "spec.issuerRef.name", to: "Issuer.cert-manager.io", need: quiet, outcome: noReady},
	{from: "ExternalSecret.external-secrets.io", paths: "spec.secretStoreRef.name", to: "SecretStore.external-secrets.io", need: quiet, outcome: noReady},
	{from: "ScheduledBackup.postgresql.cnpg.io Pooler.postgresql.cnpg.io Database.postgresql.cnpg.io", paths: "spec.cluster.name", to: "Cluster.postgresql.cnpg.io", outcome: noReady},
	{from: "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", paths: "spec.policyName", to: "ValidatingAdmissionPolicy.admissionregistration.k8s.io", need: quiet, outcome: "will enforce nothing"},
	{from: string(operatorGroup), paths: "spec.targetNamespaces.*", to: namespaceKind, need: quiet, outcome: "will serve no namespace"},

	{from: string(helmRelease), paths: "spec.valuesFrom.*.name", to: configMap, need: deployers, outcome: noDeploy, key: "values.yaml", keyField: "valuesKey"},
	{from: string(kustomization), paths: "spec.postBuild.substituteFrom.*.name", to: configMap, need: deployers, outcome: noDeploy},
	{from: string(helmRelease) + " " + string(kustomization), paths: "spec.sourceRef.name spec.chartRef.name spec.chart.spec.sourceRef.name",
		to: "GitRepository.source.toolkit.fluxcd.io", need: deployers, outcome: noDeploy},
	{from: string(kustomization), paths: "spec.healthChecks.*.name", to: "Deployment.apps", need: quiet, outcome: noReady},
	{from: "ImageUpdateAutomation.image.toolkit.fluxcd.io", paths: "spec.sourceRef.name", to: "GitRepository.source.toolkit.fluxcd.io", need: quiet, outcome: noReady},
	{from: string(kustomization), paths: "spec.decryption.secretRef.name", to: secretKind, need: spare},
	{from: sources + " Provider.notification.toolkit.fluxcd.io Receiver.notification.toolkit.fluxcd.io", paths: "spec.secretRef.name", to: secretKind, need: quiet, outcome: noReady},
	{from: "Alert.notification.toolkit.fluxcd.io", paths: "spec.providerRef.name", to: "Provider.notification.toolkit.fluxcd.io", outcome: "will send nothing"},
	{from: "ImagePolicy.image.toolkit.fluxcd.io", paths: "spec.imageRepositoryRef.name", to: "ImageRepository.image.toolkit.fluxcd.io", outcome: noReady},
}

// isForNginx is true of an Ingress for ingress-nginx. See serviceEndpoints in its internal/ingress/controller/controller.go.
func isForNginx(ingress manifest.Object) bool {
	return strings.Contains(ingress.Get("spec", "ingressClassName").String()+ingress.Annotation("kubernetes.io/ingress.class"), "nginx")
}

// customary are the rows for any other custom resource, whose field of a name such as tokenSecretRef is taken at its word.
var customary = map[string]*row{
	"secretref":       {to: secretKind, need: quiet, outcome: noReady},
	"secretkeyref":    {to: secretKind, need: quiet, outcome: noReady},
	"configmapref":    {to: configMap, need: quiet, outcome: noReady},
	"configmapkeyref": {to: configMap, need: quiet, outcome: noReady},
}

// namespaceRow is for the namespace that an object is in.
var namespaceRow = &row{to: namespaceKind, need: quiet, outcome: "will be refused"}

var rowsOf = sync.OnceValue(func() map[kind][]*row {
	rows := map[kind][]*row{}
	for i := range table {
		for from := range strings.FieldsSeq(table[i].from) {
			rows[kind(from)] = append(rows[kind(from)], &table[i])
		}
	}
	return rows
})
