apiVersion: v1
kind: Namespace
metadata: {name: bad-timeouts-exceed}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-timeouts-exceed}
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
  timeouts: {pipeline: 10m, tasks: 15m}
