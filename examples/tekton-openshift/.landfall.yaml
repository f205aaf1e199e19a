version: 1
cluster: [openshift-4.7, namespace.yaml, storage.yaml]
images: [images]
offline: true
