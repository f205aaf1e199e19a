apiVersion: v1
kind: Namespace
metadata: {name: step-result-of-later-step}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: step-result-of-later-step}
spec:
  taskSpec:
    steps:
    - name: one
      image: localhost/lab:numeric
      command: [echo]
      args: [$(steps.two.results.r)]
    - name: two
      image: localhost/lab:numeric
      script: |
        id
        printf a >$(step.results.r.path)
      results:
      - {name: r}
