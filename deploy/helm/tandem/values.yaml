# The defaults are a trial: JVM devices, and an etcd and an S3 of one pod each.

# Built from deploy/Containerfile.
image:
  repository: tandem
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

log:
  filter: "" # Such as `warn,tandem_agent=debug`.
  format: json
  otlpEndpoint: ""

auth:
  # A Secret of your own. `tokens` is the coordinators' tokens file; `agent` and `submitter` each
  # hold one token from it, for the agents and for `helm test`. Empty: the chart makes one, with
  # a token under each of the names `agent`, `viewer`, `submitter` and `operator`.
  existingSecret: ""
  # More names that may submit. Each gets a token, under its name, in the Secret that the chart makes.
  submitters: []
  # - name: shop
  #   secrets: [SHOP_*] # The agents' secrets that its campaigns may type.
  #   quota: 8 # The most devices at once.

tls:
  enabled: false
  # A Secret with `tls.crt`, `tls.key` and `ca.crt`, valid for the Service's name, SERVICE.NAMESPACE.svc.
  # Empty: the chart makes an authority and a certificate that last ten years.
  existingSecret: ""
  # More names and addresses for the certificate that the chart makes.
  dnsNames: []
  ipAddresses: []
  # Mutual TLS: a Secret with the `tls.crt` and `tls.key` that agents and `helm test` show. Every
  # caller then needs a certificate from the authority of existingSecret.
  clientSecret: ""

coordinator:
  replicas: 2
  retention: "" # Delete campaigns this long after they end, such as `30d`. Empty: never.
  service:
    type: ClusterIP
    port: 7400
    annotations: {}
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }
  env: [] # Any option is a variable: `--agent-lease` is TANDEM_AGENT_LEASE.
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# For the agents of every form.
agent:
  # How long running shards may go on when a pod is stopped. Then they are handed back.
  drainSeconds: 300
  # Use the artifact store directly, if the agents have credentials of their own in one of the next two
  # values. Otherwise they go through a coordinator. They never get the coordinators' credentials.
  directArtifacts: true
  s3Secret: "" # A Secret of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  serviceAccount: "" # One of your own, with an identity for the store.
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 2Gi }
  env: []
  envFrom: [] # Such as a Secret of TANDEM_SECRET_* variables for apps' logins.
  podAnnotations: {}

# Agents with JVM devices, which run real APKs and need no KVM.
jvm:
  # enabled: true # Left out, they run only if the farm is given no other devices.
  replicas: 2
  devices: 2 # In each pod. Each may take 1 GB of memory.
  allowNetwork: false # True: apps reach whatever the pod reaches.
  # Each app gets a sandbox of its own, whose namespaces the runtime's default profiles do not allow.
  # With a profile that does not allow them, an agent runs no app, is not ready, and says why.
  seccompProfile: { type: Unconfined }
  appArmorProfile: { type: Unconfined }
  labels: {} # For campaigns' device selectors.
  autoscaling: {} # See emulators.pools.
  resources: # In place of agent.resources. Translating a large APK takes up to 3 GB, once.
    requests: { cpu: 500m, memory: 1536Mi }
    limits: { memory: 6Gi }
  nodeSelector: {}
  tolerations: []

# Agents beside Tandem's simulator, which runs the sample apps and no APK's code.
simulated:
  enabled: false
  replicas: 2
  devices: 2 # In each pod.
  api: 34
  latency: instant
  args: [] # More options for `tandem sim`.
  labels: {} # For campaigns' device selectors.
  autoscaling: {} # See emulators.pools.
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  nodeSelector: {}
  tolerations: []

# Agents beside emulator containers.
emulators:
  pools: []
  # - name: api30
  #   image: REGISTRY/emulator-30:TAG
  #   replicas: 3
  #   labels: { pool: api30 }
  #   # Replaces `replicas`. Needs an adapter that serves the coordinators' metrics to Kubernetes.
  #   # A pod that is removed may go on with its shards for drainSeconds; the default is a day.
  #   autoscaling: { minReplicas: 1, maxReplicas: 20, drainSeconds: 86400 }
  # Each pool may override any of these.
  defaults:
    replicas: 1
    devices: 2 # Emulators in each pod. A paired run needs two.
    # A device plugin's name for /dev/kvm. Empty: the emulators are privileged, and mount the node's.
    kvmResource: ""
    # The container must serve adb on 127.0.0.1:$(ADB_PORT). This suits Google's emulator images.
    command: []
    env:
      - name: EMULATOR_PARAMS
        value: -ports $(CONSOLE_PORT),$(ADB_PORT) -grpc $(GRPC_PORT)
    resources: # Of each emulator.
      requests: { cpu: "2", memory: 4Gi }
    labels: {}
    autoscaling: {}
    nodeSelector: {}
    tolerations: []

# An agent on each named node, for the phones plugged into it.
usb:
  hosts: []
  # - name: rack1
  #   node: lab-node-1
  #   serials: [R58M12ABCDE, R58M12FGHIJ] # Only these are touched.
  #   labels: { rack: "1" }
  # A Secret whose `adbkey` the phones trust. Empty: each node makes a key, to be accepted on each phone.
  adbKeySecret: ""
  # On the node. It holds that key, and the phones' original settings until they are restored.
  hostPath: /var/lib/tandem
  tolerations: []

# The adb server in emulator and USB pods.
adb:
  resources:
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 512Mi }

etcd:
  endpoints: [] # Your own members' URLs. Empty: the bundled one.
  prefix: /tandem/
  compact: true # Compaction affects all of etcd's users.
  caSecret: "" # `ca.crt`
  clientSecret: "" # `tls.crt` and `tls.key`
  loginSecret: "" # `username` and `password`
  quotaBytes: 0 # Of the bundled one. 0: etcd's default, 2 GiB.
  bundled:
    image: quay.io/coreos/etcd:v3.5.21
    size: 4Gi
    storageClass: "" # Empty: the cluster's default.
    persistent: true # False: everything is lost with the pod.
    resources:
      requests: { cpu: 100m, memory: 128Mi }
      limits: { memory: 1Gi }

s3:
  url: "" # Your own s3://BUCKET/PREFIX. Empty: the bundled MinIO.
  endpoint: "" # For a store other than Amazon's.
  region: us-east-1
  # A Secret of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Empty: the service account's identity.
  existingSecret: ""
  bundled:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    size: 20Gi
    storageClass: ""
    persistent: true
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }

serviceAccount:
  annotations: {}

# The rules of alerts.yaml, and a PodMonitor, for the Prometheus operator.
alerts:
  # enabled: true # Left out, they are installed if the cluster has the operator.
  labels: {} # By which your Prometheus selects them.

networkPolicy:
  enabled: true
  # Who may reach the API and the dashboard, besides the farm's own pods. Default: the namespace.
  clients:
    - podSelector: {}
  # Who may read metrics, which need no token. Default: any pod of the cluster.
  monitors:
    - namespaceSelector: {}

test:
  # The options of a `tandem submit` for `helm test` to run. With none, it runs a sample app on
  # simulated devices, and on any others it only checks that a device is usable.
  args: []
