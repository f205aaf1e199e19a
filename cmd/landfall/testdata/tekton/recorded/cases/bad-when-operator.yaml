apiVersion: v1
kind: Namespace
metadata: {name: bad-when-operator}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-when-operator}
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
      when:
      - input: a
        operator: equals
        values: [a]
