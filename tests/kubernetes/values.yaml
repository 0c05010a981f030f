# The images that images.sh builds, and requests that fit a node with two cores.
image: { repository: localhost/tandem, tag: "1", pullPolicy: Never }
tls: { enabled: true, ipAddresses: [10.244.0.1] }
coordinator:
  service: { type: NodePort }
agent:
  drainSeconds: 5
  resources: { requests: { cpu: 100m } }
simulated:
  enabled: true
  # Makes a campaign last, at little cost in CPU.
  latency: emulator
  resources: { requests: { cpu: 100m } }
etcd: { bundled: { image: "localhost/etcd:1" } }
s3: { bundled: { image: "localhost/minio:1" } }
test:
  args: [--package, org.tandem.gather, --strategy, time, --runs, "1", --events, "10"]
emulators:
  # The simulator in an emulator's place, behind the image's real adb server.
  defaults:
    command: [tandem, sim, --devices=1, --helpers, "--adbd=127.0.0.1:$(ADB_PORT)"]
    kvmResource: example.org/kvm
    resources: { requests: { cpu: 50m } }
