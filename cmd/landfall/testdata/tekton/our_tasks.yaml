# A checkout with a good and a bad folder, and our Tasks on it. The task that fails comes last, so that all run.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: ours}
spec:
  params:
    - {name: image, value: "localhost/landfall:lab"}
  taskRunTemplate:
    podTemplate:
      securityContext:
        seccompProfile: {type: RuntimeDefault}
  workspaces:
    - name: source
      volumeClaimTemplate:
        spec: {storageClassName: hostpath, volumeName: VOLUME, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  pipelineSpec:
    params:
      - {name: image}
    workspaces:
      - {name: source}
    tasks:
      - name: clone
        workspaces:
          - {name: source, subPath: repository}
        taskSpec:
          workspaces:
            - {name: source}
          steps:
            - image: $(params.image)
              securityContext: &strict {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              script: |
                cd $(workspaces.source.path)
                git config --global safe.directory "$PWD"
                git init -q
                mkdir good bad
                printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n' good >good/settings.yaml
                git add good
                git -c user.name=test -c user.email=test@example.com commit -qm first
                printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n' Bad_Name >bad/settings.yaml
      - name: good
        runAfter: [clone]
        taskRef: {name: landfall-check}
        params:
          - {name: image, value: $(params.image)}
          - {name: paths, value: [good]}
        workspaces:
          - {name: source, subPath: repository}
      - name: review
        runAfter: [clone]
        taskRef: {name: landfall-review}
        params:
          - {name: image, value: $(params.image)}
          - {name: since, value: HEAD}
        workspaces:
          - {name: source, subPath: repository}
          - {name: output, workspace: source, subPath: output}
      - name: bad
        runAfter: [good, review]
        taskRef: {name: landfall-check}
        params:
          - {name: image, value: $(params.image)}
        workspaces:
          - {name: source, subPath: repository}
    finally:
      - name: tell
        params:
          - {name: states, value: "good: $(tasks.good.status), bad: $(tasks.bad.status), review: $(tasks.review.status)"}
        workspaces:
          - {name: source, subPath: output}
        taskSpec:
          params:
            - {name: states}
          workspaces:
            - {name: source}
          steps:
            - image: $(params.image)
              securityContext: *strict
              script: |
                echo "$(params.states)"
                sed 's/^/reviewed: /' $(workspaces.source.path)/review.md
