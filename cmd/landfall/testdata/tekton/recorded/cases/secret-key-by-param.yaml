apiVersion: v1
kind: Namespace
metadata: {name: secret-key-by-param}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: secret-key-by-param}
stringData: {password: p}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: secret-key-by-param}
spec:
  taskSpec:
    params:
    - {name: secret, default: registry}
    - {name: key, default: password}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
      env:
      - name: P
        valueFrom:
          secretKeyRef: {name: $(params.secret), key: $(params.key)}
