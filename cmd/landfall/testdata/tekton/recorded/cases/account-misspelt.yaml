apiVersion: v1
kind: Namespace
metadata: {name: account-misspelt}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: builder, namespace: account-misspelt}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: account-misspelt}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
  serviceAccountName: buidler
