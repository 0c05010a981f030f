{{- /* Mistakes that span several values, which the schema could not explain. */ -}}
{{- with .Values.tls }}
{{- if and (not .enabled) (or .existingSecret .clientSecret) }}
{{- fail "a TLS secret is named, but TLS is off; set tls.enabled" }}
{{- end }}
{{- if and .clientSecret (not .existingSecret) }}
{{- fail "tls.clientSecret needs tls.existingSecret, from the same authority" }}
{{- end }}
{{- end }}
{{- with .Values.etcd }}
{{- if and (not .endpoints) (or .caSecret .clientSecret .loginSecret) }}
{{- fail "the bundled etcd takes no credentials; give your own in etcd.endpoints" }}
{{- end }}
{{- end }}
{{- if and .Values.s3.endpoint (not .Values.s3.url) }}
{{- fail "s3.endpoint needs s3.url, which names the bucket" }}
{{- end }}
{{- with .Values.agent.s3Secret }}
{{- if eq . (include "tandem.s3Secret" $) }}
{{- fail "agent.s3Secret is the coordinators' secret; give the agents keys that allow less" }}
{{- end }}
{{- end }}
{{- if and .Values.auth.existingSecret .Values.auth.submitters }}
{{- fail "auth.submitters has no effect with auth.existingSecret; list them in its tokens file" }}
{{- end }}
{{- if not (or .Values.jvm .Values.simulated.enabled .Values.emulators.pools .Values.usb.hosts) }}
{{- fail "these values have no `jvm`, and so no devices; upgrade with --reset-then-reuse-values, or set simulated.enabled=true" }}
{{- end }}
{{- $taken := dict }}
{{- $claims := list }}
{{- range .Values.emulators.pools }}{{ $claims = printf "the emulator pool %s" .name | append $claims }}{{ end }}
{{- range .Values.auth.submitters }}{{ $claims = printf "the submitter %s" .name | append $claims }}{{ end }}
{{- range .Values.usb.hosts }}
{{- $claims = concat $claims (list (printf "the USB host %s" .name) (printf "the node %s" .node)) }}
{{- end }}
{{- range $claims }}
{{- if hasKey $taken . }}{{ printf "%s is named twice; name each once" . | fail }}{{ end }}
{{- $_ := set $taken . true }}
{{- end }}
