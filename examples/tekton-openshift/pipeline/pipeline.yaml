apiVersion: tekton.dev/v1beta1
kind: Pipeline
metadata:
  name: check-user
  namespace: check-uid
spec:
  workspaces:
    - name: shared
  tasks:
    - name: alpine
      taskRef:
        name: alpine
      workspaces:
        - name: source
          workspace: shared
    - name: cli-tools
      runAfter: [alpine]
      taskRef:
        name: cli-tools
      workspaces:
        - name: source
          workspace: shared
