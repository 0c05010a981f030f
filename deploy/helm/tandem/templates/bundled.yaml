{{/* A store of one pod, for a trial. Takes `root`, `name`, `port`, `values` and `container`. */}}
{{- define "tandem.bundled" -}}
{{- $name := printf "%s-%s" (include "tandem.name" .root) .name }}
{{- $this := list .root .name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  selector: {{- include "tandem.selector" $this | nindent 4 }}
  ports:
    - { name: client, port: {{ .port }} }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "tandem.selector" $this | nindent 6 }}
  template:
    metadata:
      # Without the version, so that a new Tandem does not restart its stores.
      labels: {{- include "tandem.selector" $this | nindent 8 }}
    spec:
      {{- include "tandem.pod" .root | nindent 6 }}
      containers:
        - name: {{ .name }}
          image: {{ quote .values.image }}
          {{- include "tandem.restricted" .root | nindent 10 }}
          {{- .container | nindent 10 }}
          ports:
            - { name: client, containerPort: {{ .port }} }
          resources: {{ toJson .values.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  {{- if not .values.persistent }}
        - { name: data, emptyDir: {} }
  {{- else }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: {{ quote .values.size }} } }
        {{- with .values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- end -}}

{{- define "tandem.etcd" -}}
command:
  - etcd
  - --data-dir=/data/etcd
  - --listen-client-urls=http://0.0.0.0:2379
  - --advertise-client-urls=http://{{ include "tandem.name" . }}-etcd:2379
  {{- with .Values.etcd.quotaBytes }}
  - --quota-backend-bytes={{ int64 . }}
  {{- end }}
readinessProbe:
  # A full etcd must stay in its Service, or coordinators could not say that it is full.
  httpGet: { path: "/health?exclude=NOSPACE", port: client }
  periodSeconds: 3
  timeoutSeconds: 5
{{- end -}}

{{- define "tandem.minio" -}}
{{- $secret := include "tandem.s3Secret" . -}}
# To a MinIO with one drive, a folder is a bucket.
command: [sh, -c, "mkdir -p /data/s3/tandem && exec minio server /data/s3 --certs-dir /tmp/certs"]
env:
  - { name: HOME, value: /tmp }
  - { name: MINIO_BROWSER, value: "off" }
  - { name: MINIO_UPDATE, value: "off" }
  {{- include "tandem.secretEnv" (list "MINIO_ROOT_USER" $secret "AWS_ACCESS_KEY_ID") | nindent 2 }}
  {{- include "tandem.secretEnv" (list "MINIO_ROOT_PASSWORD" $secret "AWS_SECRET_ACCESS_KEY") | nindent 2 }}
readinessProbe:
  httpGet: { path: /minio/health/cluster, port: client }
  periodSeconds: 3
  timeoutSeconds: 5
{{- end -}}

{{- if not .Values.etcd.endpoints }}
{{- include "tandem.bundled" (dict "root" . "name" "etcd" "port" 2379 "values" .Values.etcd.bundled "container" (include "tandem.etcd" .)) }}
{{- end }}
{{- if not .Values.s3.url }}
{{- include "tandem.bundled" (dict "root" . "name" "s3" "port" 9000 "values" .Values.s3.bundled "container" (include "tandem.minio" .)) }}
{{- end }}
