apiVersion: v1
kind: Namespace
metadata: {name: clone-then-sed-in-place}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: clone-then-sed-in-place}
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
            echo a >$(workspaces.src.path)/repo/f
      workspaces:
      - {name: src}
    - name: build
      taskSpec:
        workspaces:
        - {name: src}
        steps:
        - name: build
          image: localhost/lab:uidgid
          script: |
            id
            sed -i s/a/b/ $(workspaces.src.path)/repo/f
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
