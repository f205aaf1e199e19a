apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
helmCharts:
  - name: web # a local chart, in charts/web
    releaseName: shop
    namespace: shop
    valuesInline:
      replicas: 2
