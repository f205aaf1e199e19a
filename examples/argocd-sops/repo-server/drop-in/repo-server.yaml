apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # Argo CD tells charts about the cluster only if it sees this flag.
  kustomize.buildOptions: --enable-helm
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argocd-repo-server
  annotations:
    # Web identity: EKS gives the pod a token for this role, so no key is stored anywhere.
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/argocd-repo-server
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      initContainers:
        - name: landfall
          image: landfall # set your copy under images
          command: [landfall-kustomize, argocd, install, /landfall/kustomize]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: landfall, mountPath: /landfall}
      containers:
        - name: argocd-repo-server
          env:
            - {name: LANDFALL_CACHE, value: /tmp/landfall}
          volumeMounts:
            - {name: landfall, mountPath: /usr/local/bin/kustomize, subPath: kustomize, readOnly: true}
      volumes:
        - {name: landfall, emptyDir: {}}
