apiVersion: v1
kind: Namespace
metadata: {name: finally-denied}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: finally-denied}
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
    finally:
    - name: report
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:devops
          script: |
            id
            mkdir /reports
      when:
      - input: $(tasks.status)
        operator: in
        values: [Succeeded, Completed]
