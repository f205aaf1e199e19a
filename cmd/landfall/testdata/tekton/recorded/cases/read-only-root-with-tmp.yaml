apiVersion: v1
kind: Namespace
metadata: {name: read-only-root-with-tmp}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: read-only-root-with-tmp}
spec:
  taskSpec:
    stepTemplate:
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts:
      - {name: tmp, mountPath: /tmp}
    volumes:
    - name: tmp
      emptyDir: {}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        echo a >/tmp/a
