apiVersion: v1
kind: Namespace
metadata:
  name: baseline-privileged-builder
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: baseline-privileged-builder}
spec:
  taskSpec:
    steps:
    - name: build
      image: localhost/lab:busybox
      script: |
        id
      securityContext: {privileged: true}
