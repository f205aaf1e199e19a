apiVersion: v1
kind: Namespace
metadata:
  name: when-param-skips-root-task
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: run, namespace: when-param-skips-root-task}
spec:
  pipelineSpec:
    params:
    - {name: scan, default: 'false'}
    tasks:
    - name: a
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
    - name: scan
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:busybox
          script: |
            id
          securityContext: {privileged: true}
      when:
      - input: $(params.scan)
        operator: in
        values: ['true']
    - name: c
      taskSpec:
        steps:
        - name: one
          image: localhost/lab:numeric
          script: |
            id
      runAfter: [scan]
