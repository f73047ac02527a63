{{/* Refuses values that would give an open gateway, lost tasks or pods that cannot start. */}}
{{- define "aura.check" -}}
{{- $auth := .Values.auth }}
{{- $store := .Values.store }}

{{- if not (kindIs "bool" $auth.allowUnauthenticated) }}
{{- fail "auth.allowUnauthenticated must be true or false, without quotes" }}
{{- end }}
{{- if not (or $auth.token $auth.existingTokenSecret $auth.tenants $auth.existingTenantsSecret $auth.allowUnauthenticated) }}
{{- fail "no authentication: set auth.token, auth.existingTokenSecret, auth.tenants or auth.existingTenantsSecret, or ask for none with auth.allowUnauthenticated=true" }}
{{- end }}
{{- if and $auth.token (or (not (kindIs "string" $auth.token)) (lt (len (toString $auth.token)) 16)) }}
{{- fail "auth.token must be a string of at least 16 characters" }}
{{- end }}

{{- if not (has $store.backend (list "memory" "redis" "valkey")) }}
{{- fail "store.backend must be memory, redis or valkey" }}
{{- else if eq $store.backend "memory" }}
{{- if gt (include "aura.mostReplicas" . | int) 1 }}
{{- fail "several replicas cannot share the memory store: set store.backend to redis or valkey, and store.url" }}
{{- else if or $store.url $store.existingUrlSecret }}
{{- fail "the store has a URL, but store.backend is memory: set it to redis or valkey" }}
{{- end }}
{{- else if not (or $store.url $store.existingUrlSecret) }}
{{- fail "store.backend needs store.url or store.existingUrlSecret" }}
{{- end }}

{{- if and .Values.ingress.enabled (or (empty .Values.ingress.host) (contains "*" .Values.ingress.host)) }}
{{- fail "ingress.host must name one host, which agent cards advertise" }}
{{- end }}
{{- if ge (int .Values.server.drainDelaySecs) (int .Values.server.shutdownTimeoutSecs) }}
{{- fail "server.drainDelaySecs must be below server.shutdownTimeoutSecs, which includes it" }}
{{- end }}
{{- if and .Values.agents .Values.existingAgentsConfigMap }}
{{- fail "set agents or existingAgentsConfigMap, not both" }}
{{- end }}
{{- if and $auth.tenants $auth.existingTenantsSecret }}
{{- fail "set auth.tenants or auth.existingTenantsSecret, not both" }}
{{- end }}
{{- range $file, $text := .Values.agents }}
{{- if not (and (hasSuffix ".toml" $file) (kindIs "string" $text)) }}
{{- fail (printf "agents: %q must be a name that ends in .toml, with the file's text as its value" $file) }}
{{- end }}
{{- end }}
{{- end }}
