{{- define "tandem.simulator" -}}
{{- $pool := .Values.simulated -}}
- name: simulator
  restartPolicy: Always
  {{- include "tandem.image" . | nindent 2 }}
  {{- include "tandem.restricted" . | nindent 2 }}
  args:
    - sim
    - --adb-server=127.0.0.1:5038
    - --helpers
    - --devices={{ $pool.devices }}
    - --api={{ $pool.api }}
    - --latency={{ $pool.latency }}
    {{- range $pool.args }}
    - {{ quote . }}
    {{- end }}
  resources: {{ toJson $pool.resources }}
{{- end -}}

{{- if .Values.simulated.enabled }}
{{- include "tandem.agents" (dict
  "root" .
  "name" "simulated"
  "pool" .Values.simulated
  "sidecars" (include "tandem.simulator" .)
  "volumes" (list (dict "name" "data" "emptyDir" dict))) }}
{{- end }}
