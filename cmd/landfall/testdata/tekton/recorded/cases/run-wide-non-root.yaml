apiVersion: v1
kind: Namespace
metadata: {name: run-wide-non-root}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: run-wide-non-root}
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
    - name: b
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:busybox
          script: |
            id
      runAfter: [a]
  taskRunTemplate:
    podTemplate:
      securityContext: {runAsNonRoot: true}
