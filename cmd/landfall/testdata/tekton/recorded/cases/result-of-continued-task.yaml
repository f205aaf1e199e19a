apiVersion: v1
kind: Namespace
metadata: {name: result-of-continued-task}
---
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: take, namespace: result-of-continued-task}
spec:
  params:
  - {name: p}
  steps:
  - name: take
    image: localhost/lab:numeric
    script: |
      id
      echo $(params.p)
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: result-of-continued-task}
spec:
  pipelineSpec:
    tasks:
    - name: a
      taskSpec:
        results:
        - {name: r}
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
            touch /etc/denied
            printf a >$(results.r.path)
      onError: continue
    - name: b
      taskRef: {name: take}
      params:
      - {name: p, value: $(tasks.a.results.r)}
