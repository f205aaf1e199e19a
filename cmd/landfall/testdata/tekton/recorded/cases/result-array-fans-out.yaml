apiVersion: v1
kind: Namespace
metadata: {name: result-array-fans-out}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: take, namespace: result-array-fans-out}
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
metadata: {name: run, namespace: result-array-fans-out}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskSpec:
        results:
        - {name: list, type: array}
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
            printf '["x","y"]' >$(results.list.path)
    - name: b
      taskRef: {name: take}
      matrix:
        params:
        - {name: p, value: '$(tasks.a.results.list[*])'}
