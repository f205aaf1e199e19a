apiVersion: v1
kind: Namespace
metadata: {name: bad-matrix-on-array-param}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: t, namespace: bad-matrix-on-array-param}
spec:
  params:
  - {name: p, type: array}
  steps:
  - name: one
    image: localhost/lab:numeric
    command: [echo]
    args: ['$(params.p[*])']
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-matrix-on-array-param}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskRef: {name: t}
      matrix:
        params:
        - name: p
          value: [a, b]
