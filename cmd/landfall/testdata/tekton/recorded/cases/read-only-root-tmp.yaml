apiVersion: v1
kind: Namespace
metadata: {name: read-only-root-tmp}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: read-only-root-tmp}
spec:
  taskSpec:
    stepTemplate:
      securityContext: {readOnlyRootFilesystem: true}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        echo a >/tmp/a
