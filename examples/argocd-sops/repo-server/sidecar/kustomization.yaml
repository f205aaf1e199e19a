# landfall runs as a plugin beside the repo server. List this under components, beside Argo CD's manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# An Application with kustomize settings bypasses every plugin. The drop-in then stops its ciphertext.
components: [../drop-in]
configMapGenerator:
  - name: landfall-plugin
    files: [plugin.yaml]
patches:
  - path: repo-server.yaml
