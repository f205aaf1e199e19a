apiVersion: v1
kind: Namespace
metadata:
  name: baseline-host-socket
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: baseline-host-socket}
spec:
  taskSpec:
    volumes:
    - name: socket
      hostPath: {path: /var/empty}
    steps:
    - name: build
      image: localhost/lab:busybox
      script: |
        id
      volumeMounts:
      - {name: socket, mountPath: /host}
