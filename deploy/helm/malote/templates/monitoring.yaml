{{- $labels := merge (include "malote.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "malote.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "malote.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: ops
      interval: 15s
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "malote.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "malote.name" . }}-dashboard
  labels:
    {{- include "malote.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  malote.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
