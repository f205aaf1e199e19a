apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: landfall-review
spec:
  description: >-
    Writes what a change does to each cluster to review.md, as one pull-request comment.
    It fails only if it cannot, and it needs no key and no access to a cluster.
  params:
    - name: image
      description: The landfall image, in your registry.
    - name: since
      description: The git ref to compare with, which the checkout must hold.
    - name: paths
      description: What to review, relative to the workspace.
      type: array
      default: [.]
    - name: args
      description: Further arguments, such as --cluster=openshift-4.20.
      type: array
      default: []
  workspaces:
    - name: source
      description: The checkout.
      readOnly: true
    - name: output
      description: Where review.md is written.
  volumes:
    - name: scratch
      emptyDir: {}
  steps:
    - name: diff
      image: $(params.image)
      workingDir: $(workspaces.source.path)
      command: [/bin/sh, -c]
      args:
        - 'out=$1; shift; /usr/local/bin/landfall diff --format=markdown "$@" >"$out/review.md"; case $? in 0|1|3) ;; *) exit 2 ;; esac'
        - sh
        - $(workspaces.output.path)
        - --since=$(params.since)
        - $(params.args[*])
        - --
        - $(params.paths[*])
      env:
        - {name: HOME, value: /tekton/home}
        - {name: LANDFALL_CACHE, value: /scratch/cache}
        - {name: TMPDIR, value: /scratch}
        # The task that cloned may have run as another user, and git refuses another's repository.
        - {name: GIT_CONFIG_COUNT, value: "1"}
        - {name: GIT_CONFIG_KEY_0, value: safe.directory}
        - {name: GIT_CONFIG_VALUE_0, value: $(workspaces.source.path)}
      volumeMounts:
        - {name: scratch, mountPath: /scratch}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
