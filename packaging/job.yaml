# Runs the image under Pod Security's `restricted` level and OpenShift's restricted-v2.
apiVersion: batch/v1
kind: Job
metadata:
  name: landfall
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: landfall
          image: localhost/landfall:release
          args: [version]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
