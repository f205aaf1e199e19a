# Argo CD's plugin server reads this file. It is not a Kubernetes object.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: landfall
spec:
  discover:
    find:
      command: [landfall-kustomize, argocd, discover]
  generate:
    command: [landfall-kustomize, argocd, generate]
  parameters:
    static:
      - {name: values-files, title: Values files, tooltip: Paths from the chart; they may be encrypted, collectionType: array}
      - {name: set, title: Values, tooltip: As helm --set, collectionType: map}
      - {name: set-string, title: String values, tooltip: As helm --set-string, collectionType: map}
      - {name: release-name, title: Release name, tooltip: The default is the Application's name}
