apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: landfall-check
spec:
  description: >-
    Says which pods of a checkout will be refused, will not start or will crash.
    It fails as landfall check does, and it needs no key and no access to a cluster.
  params:
    - name: image
      description: The landfall image, in your registry.
    - name: paths
      description: What to check, relative to the workspace.
      type: array
      default: [.]
    - name: shard
      description: The part of the roots to check, as I/N. Give it several values in a matrix.
      default: 1/1
    - name: args
      description: Further arguments, such as --cluster=openshift-4.20 or --since=origin/main.
      type: array
      default: []
  workspaces:
    - name: source
      description: The checkout.
      readOnly: true
  volumes:
    - name: scratch
      emptyDir: {}
  steps:
    - name: check
      image: $(params.image)
      workingDir: $(workspaces.source.path)
      command: [/usr/local/bin/landfall, check]
      args: ["--shard=$(params.shard)", "$(params.args[*])", "--", "$(params.paths[*])"]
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
