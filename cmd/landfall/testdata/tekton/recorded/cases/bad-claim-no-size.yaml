apiVersion: v1
kind: Namespace
metadata: {name: bad-claim-no-size}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-claim-no-size}
spec:
  pipelineSpec:
    workspaces:
    - {name: src}
    tasks:
    - name: a
      taskSpec:
        workspaces:
        - {name: src}
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
      workspaces:
      - {name: src}
  workspaces:
  - name: src
    volumeClaimTemplate:
      spec:
        storageClassName: hostpath
        accessModes: [ReadWriteOnce]
