{{- $alerts := .Values.alerts | default dict }}
{{- if dig "enabled" (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") $alerts }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tandem.name" . }}
  labels:
    {{- include "tandem.labels" (list . "coordinator") | nindent 4 }}
    {{- with $alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "alerts.yaml" | replace "{}" (printf "{namespace=%q}" .Release.Namespace) | nindent 2 }}
---
# The Prometheus operator does not read the pods' annotations.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "tandem.name" . }}
  labels:
    {{- include "tandem.labels" (list . "coordinator") | nindent 4 }}
    {{- with $alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: tandem, app.kubernetes.io/instance: {{ quote .Release.Name }} }
  podMetricsEndpoints: [{ port: metrics }]
{{- end }}
