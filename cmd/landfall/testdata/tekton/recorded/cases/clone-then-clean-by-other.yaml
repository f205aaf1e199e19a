apiVersion: v1
kind: Namespace
metadata: {name: clone-then-clean-by-other}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: clone-then-clean-by-other}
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
            mkdir -p $(workspaces.src.path)/target/classes
            touch $(workspaces.src.path)/target/classes/a
      workspaces:
      - {name: src}
    - name: build
      taskSpec:
        workspaces:
        - {name: src}
        steps:
        - name: build
          image: localhost/lab:numeric
          script: |
            id
            rm -rf $(workspaces.src.path)/target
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
