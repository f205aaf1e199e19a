apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  template:
    spec:
      containers:
        - name: app
          env:
            - name: GOOGLE_APPLICATION_CREDENTIALS
              value: /var/secrets/google/key.json
          volumeMounts:
            - name: credentials
              mountPath: /var/secrets/google
              readOnly: true
      volumes:
        - name: credentials
          secret:
            secretName: app-credentials
