apiVersion: v1
kind: Namespace
metadata: {name: bad-sub-path-absolute}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-sub-path-absolute}
spec:
  taskSpec:
    workspaces:
    - {name: src}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
  workspaces:
  - name: src
    emptyDir: {}
    subPath: /repo
