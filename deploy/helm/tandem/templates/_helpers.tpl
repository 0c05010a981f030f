{{/* Short enough for a pool's name and a StatefulSet's revision hash to follow it in a label. */}}
{{- define "tandem.name" -}}
{{- $name := contains "tandem" .Release.Name | ternary .Release.Name (printf "%s-tandem" .Release.Name) -}}
{{- if gt (len $name) 26 -}}
{{- printf "%s-%s" (trunc 19 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{/* Empty unless there are JVM devices. They are the default of a farm that is given no others. */}}
{{- define "tandem.hasJvm" -}}
{{- $hasOthers := or .Values.emulators.pools .Values.usb.hosts .Values.simulated.enabled -}}
{{- with .Values.jvm }}{{ if dig "enabled" (not $hasOthers) . }}yes{{ end }}{{ end -}}
{{- end -}}

{{/* Empty unless agents use the store directly, which they do only with credentials of their own. */}}
{{- define "tandem.isDirect" -}}
{{- with .Values.agent }}{{ if and .directArtifacts (or .s3Secret .serviceAccount) }}yes{{ end }}{{ end -}}
{{- end -}}

{{- define "tandem.host" -}}
{{ include "tandem.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "tandem.scheme" -}}
{{ .Values.tls.enabled | ternary "https" "http" }}
{{- end -}}

{{- define "tandem.authSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-auth" (include "tandem.name" .)) }}
{{- end -}}

{{- define "tandem.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "tandem.name" .)) }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "tandem.selector" -}}
app.kubernetes.io/name: tandem
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "tandem.labels" -}}
{{ include "tandem.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* What every pod's spec starts with. */}}
{{- define "tandem.pod" -}}
automountServiceAccountToken: false
{{- /* The links of a Service named tandem-* would be read as options. */}}
enableServiceLinks: false
securityContext:
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "tandem.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{/* Meets the `restricted` Pod Security Standard. */}}
{{- define "tandem.restricted" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
{{- end -}}

{{/* Takes (list PORT ANNOTATIONS). */}}
{{- define "tandem.scraped" -}}
{{ merge (dict) (last .) (dict "prometheus.io/scrape" "true" "prometheus.io/port" (first .)) | toYaml }}
{{- end -}}
