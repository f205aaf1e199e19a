apiVersion: v1
kind: Namespace
metadata: {name: root-without-chown}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: root-without-chown}
spec:
  taskSpec:
    workspaces:
    - {name: src}
    steps:
    - name: one
      image: localhost/lab:busybox
      script: |
        id
        mkdir $(workspaces.src.path)/a
        chown 1001 $(workspaces.src.path)/a
      securityContext:
        capabilities:
          drop: [ALL]
  workspaces:
  - name: src
    emptyDir: {}
