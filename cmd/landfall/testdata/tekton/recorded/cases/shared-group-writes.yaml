apiVersion: v1
kind: Namespace
metadata: {name: shared-group-writes}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: shared-group-writes}
spec:
  taskSpec:
    workspaces:
    - {name: src}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        umask 002
        mkdir $(workspaces.src.path)/out
    - name: two
      image: localhost/lab:stranger
      script: |
        id
        touch $(workspaces.src.path)/out/f
  workspaces:
  - name: src
    emptyDir: {}
  podTemplate:
    securityContext: {runAsGroup: 5000}
