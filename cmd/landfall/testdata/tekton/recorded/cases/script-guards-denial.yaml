apiVersion: v1
kind: Namespace
metadata: {name: script-guards-denial}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: script-guards-denial}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        if ! mkdir /cache 2>/dev/null; then mkdir /tekton/home/cache; fi
        touch /etc/x 2>/dev/null || true
