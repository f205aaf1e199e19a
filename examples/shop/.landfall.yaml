version: 1
cluster: [kubernetes-1.34]
images: [images]
offline: true
