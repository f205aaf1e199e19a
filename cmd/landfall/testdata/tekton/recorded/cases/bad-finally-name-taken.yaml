apiVersion: v1
kind: Namespace
metadata: {name: bad-finally-name-taken}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-finally-name-taken}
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
    finally:
    - name: a
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
