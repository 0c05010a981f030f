{{/* Takes `root`, `name`, and who may come in: `port` for `components` and `others`, and `metrics`. */}}
{{- define "tandem.policy" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tandem.name" .root }}-{{ .name }}
  labels: {{- include "tandem.labels" (list .root .name) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tandem.selector" (list .root .name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if .port }}
    - ports: [{ port: {{ .port }} }]
      from:
        {{- range .components }}
        - podSelector:
            matchLabels: {{- include "tandem.selector" (list $.root .) | nindent 14 }}
        {{- end }}
        {{- with .others }}{{ toYaml . | nindent 8 }}{{ end }}
    {{- end }}
    {{- /* A rule with an empty `from` would admit everyone. */}}
    {{- if and .metrics .root.Values.networkPolicy.monitors }}
    - ports: [{ port: {{ .metrics }} }]
      from: {{ toJson .root.Values.networkPolicy.monitors }}
    {{- end }}
{{- end -}}

{{- if .Values.networkPolicy.enabled }}
{{- include "tandem.policy" (dict "root" . "name" "coordinator" "port" 7400 "metrics" 7401 "components" (list "coordinator" "agent" "test") "others" .Values.networkPolicy.clients) }}
{{- include "tandem.policy" (dict "root" . "name" "agent" "metrics" 7402) }}
{{- if not .Values.etcd.endpoints }}
{{- include "tandem.policy" (dict "root" . "name" "etcd" "port" 2379 "components" (list "coordinator")) }}
{{- end }}
{{- if not .Values.s3.url }}
{{- $writers := include "tandem.isDirect" . | empty | ternary (list "coordinator") (list "coordinator" "agent") }}
{{- include "tandem.policy" (dict "root" . "name" "s3" "port" 9000 "components" $writers) }}
{{- end }}
{{- end }}
