apiVersion: v1
kind: Namespace
metadata: {name: script-unset-variable}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: script-unset-variable}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        #!/bin/sh
        set -eu
        id
        echo "$REVISION"
