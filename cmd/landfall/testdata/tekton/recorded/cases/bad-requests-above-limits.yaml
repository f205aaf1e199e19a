apiVersion: v1
kind: Namespace
metadata: {name: bad-requests-above-limits}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-requests-above-limits}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      computeResources:
        requests: {memory: 128Mi}
        limits: {memory: 64Mi}
