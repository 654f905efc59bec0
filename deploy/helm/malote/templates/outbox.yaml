{{- if .Values.outbox.enabled }}
{{- $env := dict "MALOTE_SERVER" (include "malote.grpcUrl" .) }}
{{- $tlsKeys := list }}
{{- if and .Values.tls.existingSecret .Values.tls.caKey }}
  {{- $env = set $env "MALOTE_CA_FILE" (printf "/tls/%s" .Values.tls.caKey) }}
  {{- $tlsKeys = list .Values.tls.caKey }}
{{- end }}
{{ include "malote.server" (dict
  "root" . "command" "outbox" "values" .Values.outbox "replicas" .Values.outbox.replicas
  "secret" .Values.outbox.existingSecret "secrets" (list "source-url" "token")
  "env" $env "ports" dict "tlsKeys" $tlsKeys) }}
{{- end }}
