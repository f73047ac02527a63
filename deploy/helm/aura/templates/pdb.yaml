{{- if and .Values.podDisruptionBudget.enabled (gt (include "aura.mostReplicas" . | int) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "aura.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "aura.selector" . | nindent 6 }}
{{- end }}
