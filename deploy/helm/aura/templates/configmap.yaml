{{- if .Values.agents }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "aura.metadata" (list . "-agents") | nindent 2 }}
data:
  {{- range $file, $text := .Values.agents }}
  {{ quote $file }}: {{ toJson $text }}
  {{- end }}
{{- end }}
