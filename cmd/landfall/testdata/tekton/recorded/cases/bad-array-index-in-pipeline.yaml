apiVersion: v1
kind: Namespace
metadata: {name: bad-array-index-in-pipeline}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: t, namespace: bad-array-index-in-pipeline}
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
metadata: {name: run, namespace: bad-array-index-in-pipeline}
spec:
  pipelineSpec:
    params:
    - name: list
      type: array
      default: [a]
    tasks:
    - name: a
      taskRef: {name: t}
      params:
      - {name: p, value: '$(params.list[1])'}
