apiVersion: v1
kind: Namespace
metadata: {name: clone-umask-hides}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: clone-umask-hides}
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
          image: localhost/lab:numeric
          script: |
            id
            umask 077
            echo a >$(workspaces.src.path)/token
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
            cat $(workspaces.src.path)/token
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
