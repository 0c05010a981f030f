imagePullSecrets: [{ name: registry }]
log: { filter: "warn,tandem=debug", otlpEndpoint: "http://collector:4317" }
auth: { existingSecret: tokens }
tls: { enabled: true, existingSecret: server-tls, clientSecret: client-tls }
coordinator:
  replicas: 3
  retention: 30d
  service: { type: LoadBalancer, port: 443 }
  env: [{ name: TANDEM_AGENT_LEASE, value: 1m }]
agent:
  s3Secret: s3-agents
  envFrom: [{ secretRef: { name: app-logins } }]
jvm:
  seccompProfile: { type: Localhost, localhostProfile: bubblewrap.json }
  appArmorProfile: { type: Localhost, localhostProfile: bubblewrap }
  autoscaling: { minReplicas: 1, maxReplicas: 5 }
etcd:
  endpoints: ["https://etcd-0.example.org:2379", "https://etcd-1.example.org:2379"]
  compact: false
  caSecret: etcd-ca
  clientSecret: etcd-client
  loginSecret: etcd-login
s3: { url: "s3://farm/tandem", endpoint: "https://s3.example.org", existingSecret: s3 }
networkPolicy:
  clients: [{ ipBlock: { cidr: 192.0.2.0/24 } }]
  monitors: []
