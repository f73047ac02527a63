{{- with include "aura.secretData" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "aura.metadata" (list $ "-env") | nindent 2 }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
{{- with .Values.auth.tenants }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "aura.metadata" (list $ "-tenants") | nindent 2 }}
data:
  tenants.toml: {{ b64enc . | quote }}
{{- end }}
