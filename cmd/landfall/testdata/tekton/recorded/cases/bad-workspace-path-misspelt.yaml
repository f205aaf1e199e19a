apiVersion: v1
kind: Namespace
metadata: {name: bad-workspace-path-misspelt}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: t, namespace: bad-workspace-path-misspelt}
spec:
  workspaces:
  - {name: source}
  steps:
  - name: one
    image: localhost/lab:numeric
    script: |
      id
    workingDir: $(workspaces.sorce.path)
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-workspace-path-misspelt}
spec:
  taskRef: {name: t}
  workspaces:
  - name: source
    emptyDir: {}
