{{- $env := dict "MALOTE_HTTP_ADDR" (printf "%s:7440" .Values.listenHost) "MALOTE_GRPC_ADDR" (printf "%s:7441" .Values.listenHost) }}
{{- if .Values.ingress.enabled }}
  {{- $env = set $env "MALOTE_PUBLIC_URL" (printf "https://%s" .Values.ingress.host) }}
{{- end }}
{{- $tlsKeys := list }}
{{- if .Values.tls.existingSecret }}
  {{- $env = merge $env (dict "MALOTE_TLS_CERT" "/tls/tls.crt" "MALOTE_TLS_KEY" "/tls/tls.key") }}
  {{- $tlsKeys = list "tls.crt" "tls.key" }}
{{- else if eq (toString .Values.allowPlaintext) "true" }}
  {{- $env = set $env "MALOTE_ALLOW_PLAINTEXT" "true" }}
{{- else }}
  {{- fail "the control plane's traffic carries tokens, private keys and events' bodies. Set tls.existingSecret to the name of a kubernetes.io/tls Secret, or set allowPlaintext=true if the network between pods is encrypted or trusted" }}
{{- end }}
{{ include "malote.server" (dict
  "root" . "command" "control-plane" "values" .Values.controlPlane "replicas" .Values.controlPlane.replicas
  "secret" .Values.existingSecret "secrets" (list "database-url" "admin-token" "dispatcher-token" "encryption-key")
  "env" $env "ports" (dict "http" 7440 "grpc" 7441) "tlsKeys" $tlsKeys) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "malote.name" . }}
  labels: {{- include "malote.labels" . | nindent 4 }}
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    {{- include "malote.selector" . | nindent 4 }}
    app.kubernetes.io/component: control-plane
  ports:
    - {name: http, port: 7440, targetPort: http}
    - {name: grpc, port: 7441, targetPort: grpc}
