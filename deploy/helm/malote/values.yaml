image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: malote
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret that you create, with the keys database-url, admin-token, dispatcher-token and encryption-key.
# Dispatchers are given only their own token.
existingSecret: malote

# The chart installs only with one of tls.existingSecret and allowPlaintext.
tls:
  # A kubernetes.io/tls Secret whose certificate names the control plane's Service, <name>.<namespace>.svc.
  # With it, REST and gRPC are served over TLS.
  existingSecret: ""
  # The key of that Secret that holds the issuer's certificate, for dispatchers to trust. Empty for a public issuer.
  caKey: ca.crt

# Serves REST and gRPC without TLS. They carry tokens, private keys and events' bodies, so set this only if the network
# between pods is encrypted, as by a service mesh, or trusted. An Ingress's TLS does not cover that network.
# It has no effect beside tls.existingSecret.
allowPlaintext: false

# Where the pods listen. This takes IPv4 and IPv6; on nodes whose kernel has no IPv6, set 0.0.0.0.
listenHost: "[::]"

# Routes a host to REST and the portal. Portal links then start with https://<host>, unless MALOTE_PUBLIC_URL is set.
ingress:
  enabled: false
  host: ""
  className: ""
  # A kubernetes.io/tls Secret for the host, unless your controller has its certificate from elsewhere.
  tlsSecret: ""
  # Have your controller take large bodies, and speak HTTPS to the pods if tls.existingSecret is set.
  annotations: {}

# Further variables for every pod, such as MALOTE_ALLOW_NETWORK or MALOTE_OTLP_ENDPOINT.
env:
  MALOTE_LOG_FORMAT: json

controlPlane:
  replicas: 2
  # Further variables, such as MALOTE_PUBLIC_URL. MALOTE_RETENTION and MALOTE_AUDIT_RETENTION change the retentions that
  # the database stores; without them, replicas follow the stored ones.
  env: {}
  envFrom: []
  # A stopping replica first serves this long, until the Service has stopped sending to it.
  preStopSeconds: 5
  terminationGracePeriodSeconds: 45
  maxUnavailable: 1
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  volumes: []
  volumeMounts: []

dispatcher:
  # Ignored under autoscaling.
  replicas: 2
  # Further variables, such as MALOTE_CONCURRENCY or MALOTE_CA_FILE.
  env: {}
  envFrom: []
  # A drain finishes the requests in flight, and a policy's timeout is at most a minute.
  terminationGracePeriodSeconds: 90
  maxUnavailable: 25%
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  volumes: []
  volumeMounts: []

# The relay of an application's outbox table.
outbox:
  enabled: false
  # A Secret that you create, with the keys source-url and token. The token needs publish:events.
  existingSecret: malote-outbox
  replicas: 2
  env: {}
  envFrom: []
  terminationGracePeriodSeconds: 30
  maxUnavailable: 1
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  volumes: []
  volumeMounts: []

# Scales the dispatchers to malote_desired_dispatchers. It needs KEDA, and a Prometheus that scrapes the control plane.
autoscaling:
  enabled: false
  prometheusUrl: http://prometheus-operated.monitoring.svc:9090
  minReplicas: 2
  maxReplicas: 20
  scaleDownAfterSeconds: 300

monitoring:
  # A PodMonitor and the alert rules, for the Prometheus Operator.
  enabled: false
  # The dashboard, in a ConfigMap for Grafana's sidecar.
  dashboard: false
  # What your Prometheus selects monitors and rules by.
  labels: {}
