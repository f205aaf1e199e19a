apiVersion: v1
kind: Namespace
metadata: {name: home-from-pod-template}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: home-from-pod-template}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:stranger
      script: |
        id
        mkdir -p "$HOME/.cache/go-build"
      env:
      - {name: HOME, value: /root}
  podTemplate:
    env:
    - {name: HOME, value: /tekton/home}
