apiVersion: v1
kind: Namespace
metadata: {name: stdout-to-workspace}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: feature-flags, namespace: tekton-pipelines}
data: {enable-api-fields: alpha}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: stdout-to-workspace}
spec:
  taskSpec:
    workspaces:
    - {name: src}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      stdoutConfig: {path: $(workspaces.src.path)/log}
    - name: two
      image: localhost/lab:numeric
      script: |
        id
        cat $(workspaces.src.path)/log
  workspaces:
  - name: src
    emptyDir: {}
