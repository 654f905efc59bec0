{{- $env := dict "MALOTE_HTTP_ADDR" "0.0.0.0:7440" "MALOTE_GRPC_ADDR" "0.0.0.0:7441" }}
{{- $tlsKeys := list }}
{{- if .Values.tls.existingSecret }}
  {{- $env = merge $env (dict "MALOTE_TLS_CERT" "/tls/tls.crt" "MALOTE_TLS_KEY" "/tls/tls.key") }}
  {{- $tlsKeys = list "tls.crt" "tls.key" }}
{{- end }}
{{ include "malote.server" (dict
  "root" . "command" "control-plane" "values" .Values.controlPlane "replicas" .Values.controlPlane.replicas
  "secrets" (list "database-url" "admin-token" "dispatcher-token" "encryption-key")
  "env" $env "ports" (dict "http" 7440 "grpc" 7441) "tlsKeys" $tlsKeys) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "malote.name" . }}
  labels: {{- include "malote.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "malote.selector" . | nindent 4 }}
    app.kubernetes.io/component: control-plane
  ports:
    - {name: http, port: 7440, targetPort: http}
    - {name: grpc, port: 7441, targetPort: grpc}
