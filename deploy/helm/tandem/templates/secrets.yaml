{{- /* Each is made once. An upgrade reads it back from the cluster. */ -}}
{{- $name := include "tandem.name" . }}
{{- if not .Values.auth.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "tandem.authSecret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "tandem.authSecret" . }}
  labels: {{- include "tandem.labels" (list . "coordinator") | nindent 4 }}
data:
  {{- $roles := dict "agent" "agent" "operator" "operator" "submitter" "submitter" "viewer" "viewer" }}
  {{- $lines := list }}
  {{- range $one := .Values.auth.submitters }}
  {{- $_ := set $roles .name "submitter" }}
  {{- with .secrets }}{{ $lines = printf "secret %s %s" $one.name (join " " .) | append $lines }}{{ end }}
  {{- with .quota }}{{ $lines = printf "quota %s %d" $one.name (int .) | append $lines }}{{ end }}
  {{- end }}
  {{- range $name, $role := $roles }}
  {{- $token := get $kept $name | b64dec | default (randAlphaNum 40) }}
  {{- $lines = printf "%s %s %s" $role $name $token | append $lines }}
  {{ quote $name }}: {{ b64enc $token }}
  {{- end }}
  tokens: {{ join "\n" $lines | b64enc }}
{{- end }}

{{- if not (or .Values.s3.url .Values.s3.existingSecret) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (printf "%s-s3" $name)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-s3
  labels: {{- include "tandem.labels" (list . "s3") | nindent 4 }}
data:
  {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 20 | b64enc) }}
  {{- end }}
{{- end }}

{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "tandem.tlsSecret" .)).data | default dict }}
{{- $hosts := concat (list (include "tandem.host" .) $name "localhost") .Values.tls.dnsNames }}
{{- $addresses := prepend .Values.tls.ipAddresses "127.0.0.1" }}
{{- $names := concat $hosts $addresses | join "," | b64enc }}
{{- /* New names get a new certificate from the old authority, which callers trust already. */}}
{{- if ne (get $kept "names") $names }}
{{- $authority := dict }}
{{- if $kept }}
{{- $authority = buildCustomCert (get $kept "ca.crt") (get $kept "ca.key") }}
{{- else }}
{{- $authority = genCA (printf "%s authority" $name) 3650 }}
{{- end }}
{{- $server := genSignedCert $name $addresses $hosts 3650 $authority }}
{{- $kept = dict "names" $names "ca.crt" (b64enc $authority.Cert) "ca.key" (b64enc $authority.Key) "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "tandem.tlsSecret" . }}
  labels: {{- include "tandem.labels" (list . "coordinator") | nindent 4 }}
data: {{- toYaml $kept | nindent 2 }}
{{- end }}
