{{- $password := randAlphaNum 16 }}
{{- $found := lookup "v1" "Secret" .Release.Namespace "s" }}
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData:
  password: {{ quote $password }}
  url: postgres://app:{{ $password }}@{{ .Values.host }}/app
  auth: {{ htpasswd "admin" $password | quote }}
  salt: {{ randAlphaNum 8 | sha256sum | quote }}
  token: {{ if $found }}{{ b64dec $found.data.token | quote }}{{ else }}{{ uuidv4 }}{{ end }}
