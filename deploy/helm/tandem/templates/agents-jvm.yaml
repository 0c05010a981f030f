{{- if include "tandem.hasJvm" . }}
{{- $pool := .Values.jvm }}
{{- $args := list (printf "--jvm-devices=%d" (int $pool.devices)) }}
{{- if $pool.allowNetwork }}{{ $args = append $args "--allow-network" }}{{ end }}
{{- $profiles := dict "seccompProfile" $pool.seccompProfile }}
{{- $annotations := dict }}
{{- with $pool.appArmorProfile }}
{{- if semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version }}
{{- $_ := set $profiles "appArmorProfile" . }}
{{- else }}
{{- $names := dict "Unconfined" "unconfined" "RuntimeDefault" "runtime/default" "Localhost" (print "localhost/" .localhostProfile) }}
{{- $_ := set $annotations "container.apparmor.security.beta.kubernetes.io/agent" (get $names .type) }}
{{- end }}
{{- end }}
{{- include "tandem.agents" (dict
  "root" .
  "name" "jvm"
  "pool" $pool
  "kind" "jvm"
  "args" $args
  "resources" $pool.resources
  "profiles" $profiles
  "annotations" $annotations
  "volumes" (list (dict "name" "data" "emptyDir" dict))) }}
{{- end }}
