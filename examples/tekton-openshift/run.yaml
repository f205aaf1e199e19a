apiVersion: tekton.dev/v1beta1
kind: PipelineRun
metadata:
  name: check-user-1
  namespace: check-uid
spec:
  pipelineRef:
    name: check-user
  workspaces:
    # Both tasks mount this claim.
    - name: shared
      volumeClaimTemplate:
        spec:
          storageClassName: shared-files
          accessModes: [ReadWriteMany]
          resources:
            requests:
              storage: 1Gi
