apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-admin
  namespace: {{ .Release.Namespace }}
data:
  user: {{ .Values.admin.user | b64enc }}
  password: {{ .Values.admin.password | b64enc }}
