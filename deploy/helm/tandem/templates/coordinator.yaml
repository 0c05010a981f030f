{{- $name := include "tandem.name" . }}
{{- $this := list . "coordinator" }}
{{- $values := .Values.coordinator }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "tandem.labels" $this | nindent 4 }}
  annotations: {{ toJson $values.service.annotations }}
spec:
  type: {{ $values.service.type }}
  selector: {{- include "tandem.selector" $this | nindent 4 }}
  ports:
    - { name: api, port: {{ $values.service.port }}, targetPort: api }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tandem.selector" $this | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "tandem.labels" $this | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "tandem.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tandem.labels" $this | nindent 8 }}
      annotations:
        {{- include "tandem.scraped" (list "7401" $values.podAnnotations) | nindent 8 }}
    spec:
      {{- include "tandem.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tandem.selector" $this | nindent 14 }}
      containers:
        - name: coordinator
          {{- include "tandem.image" . | nindent 10 }}
          {{- include "tandem.restricted" . | nindent 10 }}
          args: [coordinator]
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: TANDEM_LISTEN, value: "0.0.0.0:7400" }
            - { name: TANDEM_PROBE_LISTEN, value: "0.0.0.0:7401" }
            - { name: TANDEM_ADVERTISE, value: "{{ include "tandem.scheme" . }}://$(POD_IP):7400" }
            - { name: TANDEM_TOKENS_FILE, value: /etc/tandem/tokens }
            {{- if .Values.tls.enabled }}
            - { name: TANDEM_TLS_CERT, value: /etc/tandem/tls.crt }
            - { name: TANDEM_TLS_KEY, value: /etc/tandem/tls.key }
            - { name: TANDEM_TLS_PEER_CA, value: /etc/tandem/ca.crt }
            - { name: TANDEM_TLS_PEER_NAME, value: {{ include "tandem.host" . }} }
            {{- end }}
            {{- if .Values.tls.clientSecret }}
            - { name: TANDEM_TLS_CLIENT_CA, value: /etc/tandem/ca.crt }
            {{- end }}
            {{- with $values.retention }}
            - { name: TANDEM_RETENTION, value: {{ quote . }} }
            {{- end }}
            {{- include "tandem.etcdEnv" . | nindent 12 }}
            {{- include "tandem.artifactsEnv" (list . (include "tandem.s3Secret" .)) | nindent 12 }}
            {{- include "tandem.logEnv" . | nindent 12 }}
            {{- with $values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: api, containerPort: 7400 }
            - { name: metrics, containerPort: 7401 }
          # The kubelet's gRPC probes speak no TLS, so they have a port of their own.
          readinessProbe:
            grpc: { port: 7401 }
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            grpc: { port: 7401, service: liveness }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Serves on until the Service has stopped sending it callers.
            preStop: { exec: { command: [sleep, "3"] } }
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - { name: secrets, mountPath: /etc/tandem, readOnly: true }
            - { name: data, mountPath: /var/lib/tandem }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret:
                  name: {{ include "tandem.authSecret" . | quote }}
                  items: [{ key: tokens, path: tokens }]
              {{- if .Values.tls.enabled }}
              - secret:
                  name: {{ include "tandem.tlsSecret" . | quote }}
                  items:
                    - { key: ca.crt, path: ca.crt }
                    - { key: tls.crt, path: tls.crt }
                    - { key: tls.key, path: tls.key }
              {{- end }}
              {{- with .Values.etcd.caSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: ca.crt, path: etcd/ca.crt }]
              {{- end }}
              {{- with .Values.etcd.clientSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: tls.crt, path: etcd/tls.crt }, { key: tls.key, path: etcd/tls.key }]
              {{- end }}
