apiVersion: v1
kind: Namespace
metadata: {name: secret-key-absent}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: secret-key-absent}
stringData: {username: u}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: secret-key-absent}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      env:
      - name: P
        valueFrom:
          secretKeyRef: {name: registry, key: password}
