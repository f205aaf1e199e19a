# Uses what the image holds besides landfall, as a user that it does not know.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000870000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: smoke
          image: localhost/landfall:release
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          command:
            - sh
            - -exc
            - |
              grep -q CERTIFICATE /etc/ssl/certs/ca-certificates.crt
              git ls-remote https://127.0.0.1:1/a 2>&1 | grep 'Failed to connect'
              mkdir /tmp/base /tmp/app
              cd /tmp/base
              echo 'configMapGenerator: [{name: from-git}]' >kustomization.yaml
              git init -q
              git add .
              git -c user.name=a -c user.email=a commit -qm base
              git submodule update --init
              echo 'resources: ["file:///tmp/base"]' >/tmp/app/kustomization.yaml
              landfall build /tmp/app
              landfall-kustomize argocd install /tmp/kustomize
              /tmp/kustomize build /tmp/app
