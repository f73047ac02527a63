{{- if .Values.ingress.enabled }}
{{- /* A send that waits is silent for its whole turn. */}}
{{- $timeout := add (int .Values.server.turnTimeoutSecs) (int .Values.server.settleTimeoutSecs) 25 }}
{{- /* Above the gateway's limit, so that callers get its error and not the proxy's page. */}}
{{- $bodySize := printf "%dm" (add1 (div (int .Values.server.maxBodyBytes) 1048576)) }}
{{- $annotations := dict
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" (toString $timeout)
  "nginx.ingress.kubernetes.io/proxy-send-timeout" (toString $timeout)
  "nginx.ingress.kubernetes.io/proxy-body-size" $bodySize
  "nginx.org/proxy-buffering" "false"
  "nginx.org/proxy-read-timeout" (printf "%ds" $timeout)
  "nginx.org/proxy-send-timeout" (printf "%ds" $timeout)
  "nginx.org/client-max-body-size" $bodySize
}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "aura.metadata" (list . "") | nindent 2 }}
  annotations:
    {{- range $key, $value := mergeOverwrite $annotations .Values.ingress.annotations }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $.Values.ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          # The whole host, since A2A 0.3 clients post to the bare root.
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "aura.name" . }}
                port:
                  name: http
{{- end }}
