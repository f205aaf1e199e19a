apiVersion: v1
kind: Namespace
metadata: {name: bad-pipeline-misspelt}
---
apiVersion: tekton.dev/v1
kind: Pipeline
metadata: {name: release, namespace: bad-pipeline-misspelt}
spec:
  tasks:
  - name: a
    taskSpec:
      steps:
      - name: one
        image: localhost/lab:numeric
        script: |
          id
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: bad-pipeline-misspelt}
spec:
  pipelineRef: {name: relaese}
