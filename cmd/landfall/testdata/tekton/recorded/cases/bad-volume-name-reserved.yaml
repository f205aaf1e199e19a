apiVersion: v1
kind: Namespace
metadata: {name: bad-volume-name-reserved}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-volume-name-reserved}
spec:
  taskSpec:
    volumes:
    - name: tekton-internal-x
      emptyDir: {}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      volumeMounts:
      - {name: tekton-internal-x, mountPath: /x}
