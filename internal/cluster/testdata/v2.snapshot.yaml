apiVersion: landfall/v2
kind: Snapshot
kubernetes: "1.33"
listed:
- SecurityContextConstraints
- Namespace
- ServiceAccount/ci
- ClusterRole
- ClusterRoleBinding
- Role
- RoleBinding
- StorageClass
- CSIDriver
- MutatingWebhookConfiguration
- CustomResourceDefinition
- LimitRange
- ClusterPolicy.kyverno.io
- Policy.kyverno.io/ci
- NeedsLabels.constraints.gatekeeper.sh
objects: 14
platform: openshift
runtime: cri-o
served:
  apiextensions.k8s.io/v1:
    CustomResourceDefinition: Cluster
  constraints.gatekeeper.sh/v1alpha1:
    NeedsLabels: Cluster
  constraints.gatekeeper.sh/v1beta1:
    NeedsLabels: Cluster
  kyverno.io/v1:
    ClusterPolicy: Cluster
    Policy: Namespaced
  metrics.k8s.io/v1beta1: unknown
  security.openshift.io/v1: unknown
  tekton.dev/v1: unknown
  v1:
    LimitRange: Namespaced
    Secret: Namespaced
unknown:
  Policy.kyverno.io: its user may not read it
  ServiceAccount: its user may not read it
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: builds
runAsUser:
  type: MustRunAsRange
seLinuxContext:
  type: MustRunAs
volumes:
- secret
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    openshift.io/sa.scc.mcs: s0:c30,c0
    openshift.io/sa.scc.uid-range: 1000870000/10000
  labels:
    team: a
  name: ci
---
apiVersion: v1
kind: Namespace
metadata:
  name: other
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pipeline
  namespace: ci
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: builds
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - security.openshift.io
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: builds
  namespace: ci
roleRef:
  kind: ClusterRole
  name: builds
subjects:
- kind: ServiceAccount
  name: pipeline
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: files
mountOptions:
- dir_mode=0777
parameters:
  mountPermissions: "0777"
provisioner: smb.csi.k8s.io
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mesh
webhooks:
- name: mesh.example
  objectSelector:
    matchLabels:
      mesh: "on"
---
apiVersion: v1
data:
  default-service-account: runner
kind: ConfigMap
metadata:
  name: config-defaults
  namespace: openshift-pipelines
---
apiVersion: v1
data:
  resourceFilters: '[*,kube-system,*]'
kind: ConfigMap
metadata:
  name: kyverno
  namespace: kyverno
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.example.com
spec:
  group: example.com
  names:
    kind: Cache
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          description:
            type: string
        type: object
    served: true
---
apiVersion: v1
kind: LimitRange
metadata:
  name: caps
  namespace: ci
spec:
  limits:
  - max:
      cpu: "1"
    type: Container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pull
spec:
  rules:
  - context:
    - apiCall:
        service:
          url: https://s.example
      name: c
    generate:
      kind: Secret
    name: copy
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabels
metadata:
  name: owner
spec:
  parameters:
    labels:
    - owner
