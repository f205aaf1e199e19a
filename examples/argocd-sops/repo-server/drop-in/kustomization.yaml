# landfall stands in for kustomize, helm, sops and KSOPS. List this under components, beside Argo CD's manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: repo-server.yaml
