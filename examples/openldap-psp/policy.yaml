apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: no-capabilities
spec:
  # Turned on in the hope that OpenLDAP would then start. It makes no difference.
  privileged: true
  requiredDropCapabilities:
    - ALL
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  volumes: [configMap, emptyDir, projected, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: use-no-capabilities
rules:
  - apiGroups: [policy]
    resources: [podsecuritypolicies]
    resourceNames: [no-capabilities]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: use-no-capabilities
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: use-no-capabilities
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:serviceaccounts
