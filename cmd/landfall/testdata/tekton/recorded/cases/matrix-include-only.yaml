apiVersion: v1
kind: Namespace
metadata: {name: matrix-include-only}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: take, namespace: matrix-include-only}
spec:
  params:
  - {name: p}
  steps:
  - name: take
    image: localhost/lab:numeric
    script: |
      id
      echo $(params.p)
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: matrix-include-only}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskRef: {name: take}
      matrix:
        include:
        - name: x
          params:
          - {name: p, value: x}
        - name: 'y'
          params:
          - {name: p, value: 'y'}
