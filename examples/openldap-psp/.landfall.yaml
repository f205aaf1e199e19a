version: 1
images: [images]
offline: true
ignore: [kyverno.yaml]
