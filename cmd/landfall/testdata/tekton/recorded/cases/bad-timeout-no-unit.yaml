apiVersion: v1
kind: Namespace
metadata: {name: bad-timeout-no-unit}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-timeout-no-unit}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
      timeout: '30'
