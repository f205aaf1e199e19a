namespace: shop
resources: [../base]
patches:
  - path: harden.yaml
  - target: {kind: Deployment, name: storefornt}
    patch: '- {op: add, path: /spec/replicas, value: 3}'
