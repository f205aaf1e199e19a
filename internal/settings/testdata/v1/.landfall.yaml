# A file of format 1. Every later release must read it as it stands.
version: 1
cluster: [kubernetes-1.34]
runtime: containerd-2
platform: linux/arm64
namespace: shop
as: alice
asGroups: [developers]
offline: true
allowUnchecked: true
paths:
  - match: overlays/*
    cluster: [openshift-4.20, clusters/prod.yaml]
  - match: overlays/edge
    runtime: cri-o
    set: [replicas=1]
ignore: [templates/**]
accept:
  - rule: port-denied
    object: Deployment/*/legacy-*
    container: web
    path: overlays/prod
    reason: The nodes of this pool open the low ports.
kms:
  - plaintext: key.json
    ciphertext: key.json.enc
    key: projects/p/locations/global/keyRings/r/cryptoKeys/k
storage:
  - {class: nfs-client, owner: "0:0", mode: "0777", fsGroup: false}
