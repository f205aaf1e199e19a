apiVersion: landfall/v1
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
objects: 9
platform: openshift
runtime: cri-o
unknown:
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
