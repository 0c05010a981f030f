{{- $args := .Values.test.args }}
{{- if and (not $args) .Values.simulated.enabled }}
{{- $args = splitList " " "--package org.tandem.gather --strategy time --runs 2 --events 20" }}
{{- end }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "tandem.name" . }}-test
  labels: {{- include "tandem.labels" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "tandem.pod" . | nindent 2 }}
  restartPolicy: Never
  nodeSelector: {{ toJson .Values.coordinator.nodeSelector }}
  tolerations: {{ toJson .Values.coordinator.tolerations }}
  containers:
    - name: campaign
      {{- include "tandem.image" . | nindent 6 }}
      {{- include "tandem.restricted" . | nindent 6 }}
      command:
        - sh
        - -ec
        {{- if $args }}
        # Exit code 1 means findings, which only a working farm can make.
        - |
          id=$(tandem submit "$@")
          tandem watch "$id" || [ $? -eq 1 ]
          tandem report "$id" --out /tmp/report >/dev/null || [ $? -eq 1 ]
          test -s /tmp/report/index.html
        - test
      args: {{ toJson $args }}
        {{- else }}
        # No app of a real device is touched unless `test.args` names it.
        - |
          tandem devices
          tandem devices --json | grep -Eq '"state": *"(idle|busy)"'
        {{- end }}
      env: {{- include "tandem.callerEnv" . | nindent 8 }}
      resources:
        requests: { cpu: 50m, memory: 64Mi }
        limits: { memory: 512Mi }
      volumeMounts:
        - { name: secrets, mountPath: /etc/tandem, readOnly: true }
        - { name: tmp, mountPath: /tmp }
  volumes:
    {{- include "tandem.callerSecrets" (list . "submitter") | nindent 4 }}
    - { name: tmp, emptyDir: {} }
