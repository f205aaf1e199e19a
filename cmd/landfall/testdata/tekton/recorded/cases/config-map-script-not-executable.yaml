apiVersion: v1
kind: Namespace
metadata: {name: config-map-script-not-executable}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: scripts, namespace: config-map-script-not-executable}
data:
  build.sh: |
    #!/bin/sh
    id
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: config-map-script-not-executable}
spec:
  taskSpec:
    workspaces:
    - {name: scripts}
    steps:
    - name: one
      image: localhost/lab:numeric
      command: [$(workspaces.scripts.path)/build.sh]
  workspaces:
  - name: scripts
    configMap: {name: scripts}
