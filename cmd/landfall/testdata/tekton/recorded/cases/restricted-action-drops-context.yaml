apiVersion: v1
kind: Namespace
metadata:
  name: restricted-action-drops-context
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: tekton.dev/v1beta1
kind: StepAction
metadata: {name: say, namespace: restricted-action-drops-context}
spec:
  image: localhost/lab:numeric
  script: |
    id
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: restricted-action-drops-context}
spec:
  taskSpec:
    steps:
    - name: one
      ref: {name: say}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
        seccompProfile: {type: RuntimeDefault}
