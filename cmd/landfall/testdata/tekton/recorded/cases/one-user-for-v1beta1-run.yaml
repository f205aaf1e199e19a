apiVersion: v1
kind: Namespace
metadata: {name: one-user-for-v1beta1-run}
---
apiVersion: tekton.dev/v1beta1
kind: PipelineRun
metadata: {name: run, namespace: one-user-for-v1beta1-run}
spec:
  pipelineSpec:
    workspaces:
    - {name: src}
    tasks:
    - name: clone
      taskSpec:
        workspaces:
        - {name: src}
        steps:
        - name: clone
          image: localhost/lab:busybox
          script: |
            id
            mkdir $(workspaces.src.path)/repo
      workspaces:
      - {name: src}
    - name: build
      taskSpec:
        workspaces:
        - {name: src}
        steps:
        - name: build
          image: localhost/lab:devops
          script: |
            id
            touch $(workspaces.src.path)/repo/f
      workspaces:
      - {name: src}
      runAfter: [clone]
  workspaces:
  - name: src
    volumeClaimTemplate:
      spec:
        storageClassName: hostpath
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  podTemplate:
    securityContext: {runAsUser: 3000}
