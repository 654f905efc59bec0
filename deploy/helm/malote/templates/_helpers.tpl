{{/* The release's prefix, short enough for the longest suffix. */}}
{{- define "malote.name" -}}
{{- ternary .Release.Name (printf "%s-malote" .Release.Name) (contains "malote" .Release.Name) | trunc 49 | trimSuffix "-" -}}
{{- end }}

{{- define "malote.selector" -}}
app.kubernetes.io/name: malote
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "malote.labels" -}}
{{ include "malote.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "malote.grpcUrl" -}}
{{ ternary "http" "https" (empty .Values.tls.existingSecret) }}://{{ include "malote.name" . }}.{{ .Release.Namespace }}.svc:7441
{{- end }}

{{/* The variable for one key of a Secret. Takes (Secret, key). */}}
{{- define "malote.secret" -}}
{{- $key := index . 1 -}}
- name: MALOTE_{{ $key | replace "-" "_" | upper }}
  valueFrom:
    secretKeyRef:
      name: {{ required "existingSecret must name a Secret" (first .) | quote }}
      key: {{ $key }}
{{- end }}

{{/*
A server's Deployment and disruption budget. Takes a dict of:
  root, command, values  the chart's context, the server's command and its section of the values
  replicas               nil if an autoscaler owns the number
  secret, secrets        its Secret, and the keys of it that it gets
  env                    its own variables
  ports                  names and numbers, beside ops
  tlsKeys                the keys of the TLS Secret that it gets, under /tls
*/}}
{{- define "malote.server" -}}
{{- $root := .root -}}
{{- $name := printf "%s-%s" (include "malote.name" $root) .command -}}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "malote.selector" $root) .command -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "malote.labels" $root | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .replicas) }}
  replicas: {{ .replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations: {{- toYaml .values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # Service links would be variables that start with MALOTE_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .values.terminationGracePeriodSeconds }}
      imagePullSecrets: {{- toYaml $root.Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .values.tolerations | nindent 8 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .command }}
          image: {{ printf "%s:%v" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $root.Values.image.pullPolicy }}
          args: [{{ .command }}]
          envFrom: {{- toYaml .values.envFrom | nindent 12 }}
          env:
            {{- range .secrets }}
            {{- include "malote.secret" (list $.secret .) | nindent 12 }}
            {{- end }}
            {{- range $variable, $value := mergeOverwrite (dict "MALOTE_OPS_ADDR" (printf "%s:7442" $root.Values.listenHost)) .env $root.Values.env .values.env }}
            - name: {{ $variable }}
              value: {{ quote $value }}
            {{- end }}
          ports:
            {{- range $port, $number := merge (dict "ops" 7442) .ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          # Liveness ignores the database and the control plane: a restart would cure neither.
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          {{- with .values.preStopSeconds }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
          resources: {{- toYaml .values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- $mounts := .values.volumeMounts }}
          {{- $volumes := .values.volumes }}
          {{- with .tlsKeys }}
            {{- $items := list }}
            {{- range . }}{{ $items = append $items (dict "key" . "path" .) }}{{ end }}
            {{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/tls" "readOnly" true) }}
            {{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" $root.Values.tls.existingSecret "items" $items)) }}
          {{- end }}
          volumeMounts: {{- toYaml $mounts | nindent 12 }}
      volumes: {{- toYaml $volumes | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "malote.labels" $root | nindent 4 }}
spec:
  maxUnavailable: {{ .values.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
