{{- define "tandem.logEnv" -}}
- { name: TANDEM_LOG_FORMAT, value: {{ .Values.log.format }} }
{{- with .Values.log.filter }}
- { name: TANDEM_LOG, value: {{ quote . }} }
{{- end }}
{{- with .Values.log.otlpEndpoint }}
- { name: TANDEM_OTLP_ENDPOINT, value: {{ quote . }} }
{{- end }}
{{- end -}}

{{/* Takes (list VARIABLE SECRET KEY). */}}
{{- define "tandem.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ index . 2 }} }
{{- end -}}

{{/* The coordinators' keys to the store. Empty if they have an identity instead. */}}
{{- define "tandem.s3Secret" -}}
{{ .Values.s3.existingSecret | default (.Values.s3.url | empty | ternary (printf "%s-s3" (include "tandem.name" .)) "") }}
{{- end -}}

{{/* Takes (list $ SECRET). */}}
{{- define "tandem.artifactsEnv" -}}
{{- $s3 := (first .).Values.s3 -}}
{{- if not $s3.url -}}
{{- $s3 = dict "url" "s3://tandem" "region" "us-east-1" "endpoint" (printf "http://%s-s3:9000" (include "tandem.name" (first .))) -}}
{{- end -}}
- { name: TANDEM_ARTIFACTS, value: {{ quote $s3.url }} }
- { name: AWS_REGION, value: {{ quote $s3.region }} }
{{- with $s3.endpoint }}
- { name: AWS_ENDPOINT, value: {{ quote . }} }
- { name: AWS_ALLOW_HTTP, value: {{ hasPrefix "http://" . | quote }} }
{{- end }}
{{- with last . }}
{{ include "tandem.secretEnv" (list "AWS_ACCESS_KEY_ID" . "AWS_ACCESS_KEY_ID") }}
{{ include "tandem.secretEnv" (list "AWS_SECRET_ACCESS_KEY" . "AWS_SECRET_ACCESS_KEY") }}
{{- end }}
{{- end -}}

{{- define "tandem.etcdEnv" -}}
{{- $etcd := .Values.etcd -}}
- name: TANDEM_ETCD
  value: {{ join "," $etcd.endpoints | default (printf "http://%s-etcd:2379" (include "tandem.name" .)) | quote }}
- { name: TANDEM_ETCD_PREFIX, value: {{ quote $etcd.prefix }} }
- { name: TANDEM_ETCD_NO_COMPACTION, value: {{ not $etcd.compact | quote }} }
{{- if $etcd.caSecret }}
- { name: TANDEM_ETCD_CA, value: /etc/tandem/etcd/ca.crt }
{{- end }}
{{- if $etcd.clientSecret }}
- { name: TANDEM_ETCD_CERT, value: /etc/tandem/etcd/tls.crt }
- { name: TANDEM_ETCD_KEY, value: /etc/tandem/etcd/tls.key }
{{- end }}
{{- with $etcd.loginSecret }}
{{ include "tandem.secretEnv" (list "TANDEM_ETCD_USER" . "username") }}
{{ include "tandem.secretEnv" (list "TANDEM_ETCD_PASSWORD" . "password") }}
{{- end }}
{{- end -}}

{{/* How an agent or a client reaches the coordinators, with tandem.callerSecrets at /etc/tandem. */}}
{{- define "tandem.callerEnv" -}}
- name: TANDEM_COORDINATOR
  value: {{ include "tandem.scheme" . }}://{{ include "tandem.host" . }}:{{ .Values.coordinator.service.port }}
- { name: TANDEM_TOKEN_FILE, value: /etc/tandem/token }
{{- if .Values.tls.enabled }}
- { name: TANDEM_TLS_CA, value: /etc/tandem/ca.crt }
{{- end }}
{{- if .Values.tls.clientSecret }}
- { name: TANDEM_TLS_CERT, value: /etc/tandem/tls.crt }
- { name: TANDEM_TLS_KEY, value: /etc/tandem/tls.key }
{{- end }}
{{- end -}}

{{/* Takes (list $ ROLE). A caller gets its own token alone, and never the coordinators' key. */}}
{{- define "tandem.callerSecrets" -}}
{{- $root := first . -}}
- name: secrets
  projected:
    defaultMode: 0440
    sources:
      - secret:
          name: {{ include "tandem.authSecret" $root | quote }}
          items: [{ key: {{ last . }}, path: token }]
      {{- if $root.Values.tls.enabled }}
      - secret:
          name: {{ include "tandem.tlsSecret" $root | quote }}
          items: [{ key: ca.crt, path: ca.crt }]
      {{- end }}
      {{- with $root.Values.tls.clientSecret }}
      - secret:
          name: {{ quote . }}
          items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
      {{- end }}
{{- end -}}
