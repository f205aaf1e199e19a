apiVersion: tekton.dev/v1beta1
kind: Task
metadata:
  name: alpine
  namespace: check-uid
spec:
  workspaces:
    - name: source
  steps:
    - name: check-user
      image: localhost/alpine:3.14
      script: |
        id
        mkdir -p "$(workspaces.source.path)/app"
---
apiVersion: tekton.dev/v1beta1
kind: Task
metadata:
  name: cli-tools
  namespace: check-uid
spec:
  workspaces:
    - name: source
  steps:
    - name: check-user
      image: localhost/cli-tools:14
      script: |
        id
        echo 1.0.1 >"$(workspaces.source.path)/app/VERSION"
