# Values for the argo-cd Helm chart: landfall stands in for kustomize, helm, sops and KSOPS.
configs:
  cm:
    # Argo CD tells charts about the cluster only if it sees this flag.
    kustomize.buildOptions: --enable-helm

repoServer:
  serviceAccount:
    annotations:
      # Web identity: EKS gives the pod a token for this role, so no key is stored anywhere.
      eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/argocd-repo-server
  initContainers:
    - name: landfall
      image: landfall # your copy of the image
      command: [landfall-kustomize, argocd, install, /landfall/kustomize]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: landfall, mountPath: /landfall}
  env:
    - {name: LANDFALL_CACHE, value: /tmp/landfall}
  volumeMounts:
    - {name: landfall, mountPath: /usr/local/bin/kustomize, subPath: kustomize, readOnly: true}
  volumes:
    - {name: landfall, emptyDir: {}}
