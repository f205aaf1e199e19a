apiVersion: v1
kind: Namespace
metadata: {name: result-rewritten-by-other}
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: run, namespace: result-rewritten-by-other}
spec:
  taskSpec:
    results:
    - {name: r}
    steps:
    - name: one
      image: localhost/lab:busybox
      script: |
        id
        printf a >$(results.r.path)
    - name: two
      image: localhost/lab:numeric
      script: |
        id
        printf b >$(results.r.path)
