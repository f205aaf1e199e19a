apiVersion: v1
kind: Namespace
metadata: {name: bad-resources-twice}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-resources-twice}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
  computeResources:
    requests: {cpu: 10m}
  stepSpecs:
  - name: one
    computeResources:
      requests: {cpu: 10m}
