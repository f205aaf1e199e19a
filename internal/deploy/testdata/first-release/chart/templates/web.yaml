apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}
    spec:
      containers:
      - {name: main, image: web, envFrom: [{secretRef: {name: s}}]}
---
apiVersion: v1
kind: Secret
metadata: {name: seed, annotations: {helm.sh/hook: pre-install}}
stringData: {key: {{ randAlphaNum 16 | quote }}}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
data: {a: b}
{{- end }}
