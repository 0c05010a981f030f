# A farm on one host. docs/deployment.md shows how to make the tokens that it needs.
#   docker compose up --detach                        JVM devices, which run real APKs
#   docker compose --profile host up --detach         those, and the devices of this host's adb server
#   docker compose --profile simulated up --detach    those, and simulated devices
name: tandem

x-tandem: &tandem
  image: ${TANDEM_IMAGE:-tandem:0.1.0}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-agent: &agent
  <<: *tandem
  depends_on: [coordinator]
  # A minute to finish running shards, and one more to restore the devices.
  stop_grace_period: 2m

x-agent-environment: &agent-environment
  TANDEM_TOKEN: ${AGENT_TOKEN:?put it in deploy/.env}
  TANDEM_DRAIN_TIMEOUT: 1m

services:
  coordinator:
    <<: *tandem
    command: [coordinator, --listen=0.0.0.0:7400, --tokens-file=/etc/tandem-tokens]
    configs:
      - { source: tokens, target: /etc/tandem-tokens }
    # There is no TLS here, so the port is published to this host alone.
    ports: ["127.0.0.1:7400:7400"]
    volumes: ["coordinator:/var/lib/tandem"]

  jvm-agent:
    <<: *agent
    # Each app gets a sandbox of its own, whose namespaces the default profiles would not allow.
    security_opt: [no-new-privileges, seccomp=unconfined, apparmor=unconfined]
    env_file: [{ path: jvm-agent.env, required: false }]
    command: [agent, --name=jvm, --coordinator=http://coordinator:7400, --jvm, --metrics-listen=127.0.0.1:7402]
    environment: *agent-environment
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/7402; printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3; tail -n 1 <&3 | tee /dev/stderr | grep -qx ok"]
    # Holds translated apps.
    volumes: ["jvm-agent:/var/lib/tandem"]

  simulator:
    <<: *tandem
    profiles: [simulated]
    command: [sim, --devices=4, --helpers, --adb-server=0.0.0.0:5037]

  simulated-agent:
    <<: *agent
    profiles: [simulated]
    depends_on: [coordinator, simulator]
    command: [agent, --name=simulated, --coordinator=http://coordinator:7400, --adb-server=simulator:5037]
    environment: *agent-environment

  host-agent:
    <<: *agent
    profiles: [host]
    # An adb server listens on its host's loopback.
    network_mode: host
    # Options such as TANDEM_DEVICE, which names the phones that it may use.
    env_file: [{ path: agent.env, required: false }]
    command: [agent, --name=host, --coordinator=http://127.0.0.1:7400]
    environment: *agent-environment
    # Holds the devices' original settings until they are restored.
    volumes: ["host-agent:/var/lib/tandem"]

configs:
  tokens:
    content: |
      agent agent ${AGENT_TOKEN:?put it in deploy/.env}
      submitter submitter ${SUBMITTER_TOKEN:?put it in deploy/.env}
      ${OPERATOR_TOKEN:+operator operator ${OPERATOR_TOKEN}}

volumes:
  coordinator:
  jvm-agent:
  host-agent:
