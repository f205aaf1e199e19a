apiVersion: v1
kind: Namespace
metadata: {name: bad-workspaces-one-path}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-workspaces-one-path}
spec:
  taskSpec:
    workspaces:
    - {name: a, mountPath: /data}
    - {name: b, mountPath: /data}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
  workspaces:
  - name: a
    emptyDir: {}
  - name: b
    emptyDir: {}
