apiVersion: v1
kind: Namespace
metadata:
  name: baseline-setfcap
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: baseline-setfcap}
spec:
  taskSpec:
    steps:
    - name: build
      image: localhost/lab:busybox
      script: |
        id
      securityContext:
        capabilities:
          add: [SETFCAP]
