apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: argocd-repo-server # named so that it stays the first container
        - name: landfall-plugin
          image: landfall # set your copy under images
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - {name: LANDFALL_CACHE, value: /tmp/landfall}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 999 # Argo CD's own, which must open the plugin's socket
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: landfall-plugin, mountPath: /home/argocd/cmp-server/config}
            - {name: landfall-tmp, mountPath: /tmp}
      volumes:
        - {name: landfall-plugin, configMap: {name: landfall-plugin}}
        - {name: landfall-tmp, emptyDir: {}}
