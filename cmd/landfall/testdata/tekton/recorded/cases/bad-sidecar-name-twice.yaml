apiVersion: v1
kind: Namespace
metadata: {name: bad-sidecar-name-twice}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-sidecar-name-twice}
spec:
  taskSpec:
    sidecars:
    - name: db
      image: localhost/lab:numeric
      script: |
        id
        sleep 100
    - name: db
      image: localhost/lab:numeric
      script: |
        id
        sleep 100
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
