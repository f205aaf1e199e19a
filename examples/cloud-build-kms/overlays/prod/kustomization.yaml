apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  - ../../base
patchesStrategicMerge:
  - credentials.yaml
secretGenerator:
  - name: app-credentials
    files:
      - key.json # not in git: ../../.landfall.yaml says which ciphertext stands behind it
