apiVersion: v1
kind: Namespace
metadata: {name: bad-env-number}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-env-number}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      env:
      - {name: PORT, value: 8080}
