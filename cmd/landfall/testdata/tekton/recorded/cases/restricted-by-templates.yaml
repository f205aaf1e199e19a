apiVersion: v1
kind: Namespace
metadata:
  name: restricted-by-templates
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: restricted-by-templates}
spec:
  taskSpec:
    stepTemplate:
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
  podTemplate:
    securityContext:
      runAsNonRoot: true
      seccompProfile: {type: RuntimeDefault}
