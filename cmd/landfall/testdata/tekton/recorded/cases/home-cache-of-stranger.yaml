apiVersion: v1
kind: Namespace
metadata: {name: home-cache-of-stranger}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: home-cache-of-stranger}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:stranger
      script: |
        id
        mkdir -p "$HOME/.cache/go-build"
