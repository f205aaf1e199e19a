apiVersion: v1
kind: Namespace
metadata: {name: clone-then-chmod-by-other}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: clone-then-chmod-by-other}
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
            echo true >$(workspaces.src.path)/mvnw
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
            chmod +x $(workspaces.src.path)/mvnw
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
