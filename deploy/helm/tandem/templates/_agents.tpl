{{/*
The agents of one pool. Takes `root`, `name`, `pool` (its values), and what its form adds: `args`,
`sidecars` with an adb server, and `volumes`, which must have one named `data`. An agent that holds its
own devices also has `kind`, `resources`, security `profiles` and `annotations`.

A StatefulSet gives a restarted agent its old name. Sidecars stop only after the agent has.
*/}}
{{- define "tandem.agents" -}}
{{- $root := .root }}
{{- $agent := $root.Values.agent }}
{{- $name := printf "%s-%s" (include "tandem.name" $root) .name }}
{{- $this := list $root "agent" }}
{{- /* An autoscaler removes pods whether or not they are at work, so theirs may finish. */}}
{{- $drain := .pool.autoscaling | empty | ternary $agent.drainSeconds (dig "drainSeconds" 86400 (.pool.autoscaling | default dict)) | int }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  {{- if not .pool.autoscaling }}
  replicas: {{ .pool.replicas }}
  {{- end }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "tandem.selector" $this | nindent 6 }}
      tandem/pool: {{ .name }}
  template:
    metadata:
      labels:
        {{- include "tandem.labels" $this | nindent 8 }}
        tandem/pool: {{ .name }}
      annotations:
        {{- include "tandem.scraped" (list "7402" (merge dict $agent.podAnnotations (.annotations | default dict))) | nindent 8 }}
        kubectl.kubernetes.io/default-container: agent
    spec:
      {{- include "tandem.pod" $root | nindent 6 }}
      {{- with $agent.serviceAccount }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # The extra minute is for restoring the devices and handing the shards back.
      terminationGracePeriodSeconds: {{ add $drain 60 }}
      nodeSelector: {{ toJson .pool.nodeSelector }}
      tolerations: {{ toJson .pool.tolerations }}
      {{- with .sidecars }}
      initContainers: {{- trim . | nindent 8 }}
      {{- end }}
      containers:
        - name: agent
          {{- include "tandem.image" $root | nindent 10 }}
          {{- $restricted := (include "tandem.restricted" $root | fromYaml).securityContext }}
          securityContext: {{ merge dict (.profiles | default dict) $restricted | toJson }}
          args:
            - agent
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
            {{- range $key, $value := .pool.labels }}
            - {{ printf "--label=%s=%s" $key $value | quote }}
            {{- end }}
          env:
            - name: TANDEM_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            {{- if .sidecars }}
            - { name: TANDEM_ADB_SERVER, value: "127.0.0.1:5038" }
            {{- end }}
            - { name: TANDEM_METRICS_LISTEN, value: "0.0.0.0:7402" }
            - { name: TANDEM_DRAIN_TIMEOUT, value: {{ $drain }}s }
            {{- include "tandem.callerEnv" $root | nindent 12 }}
            {{- if include "tandem.isDirect" $root }}
            {{- include "tandem.artifactsEnv" (list $root $agent.s3Secret) | nindent 12 }}
            {{- end }}
            {{- include "tandem.logEnv" $root | nindent 12 }}
            {{- with $agent.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson $agent.envFrom }}
          ports:
            - { name: metrics, containerPort: 7402 }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ .resources | default $agent.resources | toJson }}
          volumeMounts:
            - { name: secrets, mountPath: /etc/tandem, readOnly: true }
            - { name: data, mountPath: /var/lib/tandem }
            - { name: tmp, mountPath: /tmp }
      volumes:
        {{- include "tandem.callerSecrets" (list $root "agent") | nindent 8 }}
        - { name: tmp, emptyDir: {} }
        {{- toYaml .volumes | nindent 8 }}
{{- with .pool.autoscaling }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }} }
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: tandem_devices_wanted
          selector: { matchLabels: { kind: {{ $.kind | default "other" }} } }
        target: { type: AverageValue, averageValue: {{ quote $.pool.devices }} }
{{- end }}
{{- end -}}

{{/* An adb server on the pod's loopback, clear of the one that an emulator image starts on 5037. */}}
{{- define "tandem.adb" -}}
- name: adb
  restartPolicy: Always
  {{- include "tandem.image" . | nindent 2 }}
  command: [tini, --, adb, -P, "5038", nodaemon, server]
  resources: {{ toJson .Values.adb.resources }}
{{- end -}}
