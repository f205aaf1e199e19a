apiVersion: v1
kind: Namespace
metadata:
  name: release
  labels:
    pod-security.kubernetes.io/enforce: restricted
