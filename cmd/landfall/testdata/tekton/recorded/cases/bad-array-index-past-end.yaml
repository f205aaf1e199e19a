apiVersion: v1
kind: Namespace
metadata: {name: bad-array-index-past-end}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: t, namespace: bad-array-index-past-end}
spec:
  params:
  - {name: list, type: array}
  steps:
  - name: one
    image: localhost/lab:numeric
    script: |
      id
      echo $(params.list[2])
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: bad-array-index-past-end}
spec:
  taskRef: {name: t}
  params:
  - name: list
    value: [a, b]
