apiVersion: v1
kind: Namespace
metadata: {name: bad-string-for-array}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: t, namespace: bad-string-for-array}
spec:
  params:
  - {name: flags, type: array}
  steps:
  - name: one
    image: localhost/lab:numeric
    command: [echo]
    args: ['$(params.flags[*])']
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-string-for-array}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskRef: {name: t}
      params:
      - {name: flags, value: -v}
