apiVersion: v1
kind: Namespace
metadata: {name: stdout-to-root-folder}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: feature-flags, namespace: tekton-pipelines}
data: {enable-api-fields: alpha}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: stdout-to-root-folder}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      stdoutConfig: {path: /etc/step.log}
