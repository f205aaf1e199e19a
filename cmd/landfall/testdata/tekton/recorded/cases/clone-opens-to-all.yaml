apiVersion: v1
kind: Namespace
metadata: {name: clone-opens-to-all}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: clone-opens-to-all}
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
            chmod -R a+rwX $(workspaces.src.path)/repo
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
            echo b >>$(workspaces.src.path)/repo/f
            mkdir $(workspaces.src.path)/repo/out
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
