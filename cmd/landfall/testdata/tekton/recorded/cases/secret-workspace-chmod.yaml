apiVersion: v1
kind: Namespace
metadata: {name: secret-workspace-chmod}
---
apiVersion: v1
kind: Secret
metadata: {name: ssh, namespace: secret-workspace-chmod}
stringData: {id: k}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: secret-workspace-chmod}
spec:
  taskSpec:
    workspaces:
    - {name: ssh}
    steps:
    - name: one
      image: localhost/lab:busybox
      script: |
        id
        chmod 600 $(workspaces.ssh.path)/id
  workspaces:
  - name: ssh
    secret: {secretName: ssh}
