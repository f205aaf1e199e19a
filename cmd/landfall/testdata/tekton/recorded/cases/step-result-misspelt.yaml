apiVersion: v1
kind: Namespace
metadata: {name: step-result-misspelt}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: step-result-misspelt}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        printf a >$(step.results.digest.path)
      results:
      - {name: digest}
    - name: two
      image: localhost/lab:numeric
      command: [echo]
      args: [$(steps.one.results.digets)]
