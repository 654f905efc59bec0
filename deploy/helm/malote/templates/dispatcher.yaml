{{- $name := include "malote.name" . }}
{{- $env := dict "MALOTE_CONTROL_PLANE" (include "malote.grpcUrl" .) }}
{{- $tlsKeys := list }}
{{- if and .Values.tls.existingSecret .Values.tls.caKey }}
  {{- $env = set $env "MALOTE_CONTROL_PLANE_CA_FILE" (printf "/tls/%s" .Values.tls.caKey) }}
  {{- $tlsKeys = list .Values.tls.caKey }}
{{- end }}
{{ include "malote.server" (dict
  "root" . "command" "dispatcher" "values" .Values.dispatcher
  "replicas" (ternary nil .Values.dispatcher.replicas .Values.autoscaling.enabled)
  "secret" .Values.existingSecret "secrets" (list "dispatcher-token") "env" $env "ports" dict "tlsKeys" $tlsKeys) }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-dispatcher
  labels: {{- include "malote.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-dispatcher
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ .Values.autoscaling.scaleDownAfterSeconds }}
  triggers:
    # Every replica reports the whole fleet's figure, hence max. One pod per unit makes it the number of pods.
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ .Values.autoscaling.prometheusUrl | quote }}
        query: 'max(malote_desired_dispatchers{namespace="{{ .Release.Namespace }}", pod=~"{{ $name }}-control-plane-.*"})'
        threshold: "1"
        # With no figure the fleet keeps its size, instead of shrinking to the minimum.
        ignoreNullValues: "false"
{{- end }}
