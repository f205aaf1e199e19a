apiVersion: v1
kind: Namespace
metadata: {name: result-as-image-tag}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: pick, namespace: result-as-image-tag}
spec:
  results:
  - {name: tag}
  steps:
  - name: one
    image: localhost/lab:numeric
    script: |
      id
      printf numeric >$(results.tag.path)
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: result-as-image-tag}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskRef: {name: pick}
    - name: b
      taskSpec:
        params:
        - {name: tag}
        steps:
        - name: one
          image: localhost/lab:$(params.tag)
          script: |
            id
      params:
      - {name: tag, value: $(tasks.a.results.tag)}
