# File storage that anyone may write to, and that ignores a pod's fsGroup.
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: nfs.csi.k8s.io
spec:
  fsGroupPolicy: None
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: shared-files
provisioner: nfs.csi.k8s.io
parameters:
  mountPermissions: "0777"
