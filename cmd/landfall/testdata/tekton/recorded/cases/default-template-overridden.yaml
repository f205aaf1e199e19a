apiVersion: v1
kind: Namespace
metadata: {name: default-template-overridden}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: config-defaults, namespace: tekton-pipelines}
data:
  default-pod-template: |
    securityContext:
      runAsUser: 4000
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: default-template-overridden}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:busybox
      script: |
        id
        touch /etc/motd
      securityContext: {runAsUser: 0}
