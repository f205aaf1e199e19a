apiVersion: v1
kind: Namespace
metadata: {name: step-result-passed-on}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: step-result-passed-on}
spec:
  taskSpec:
    results:
    - {name: out, value: $(steps.one.results.r)}
    steps:
    - name: one
      image: localhost/lab:numeric
      script: |
        id
        printf a >$(step.results.r.path)
      results:
      - {name: r}
    - name: two
      image: localhost/lab:devops
      command: [id]
      env:
      - {name: R, value: $(steps.one.results.r)}
