apiVersion: v1
kind: Namespace
metadata: {name: task-template-drops-user}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: task-template-drops-user}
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
  taskRunTemplate:
    podTemplate:
      securityContext: {runAsUser: 3000}
  taskRunSpecs:
  - pipelineTaskName: build
    podTemplate:
      securityContext: {runAsGroup: 3000}
