# Rules for Prometheus. The chart limits each empty selector to its own namespace.
groups:
  - name: tandem
    rules:
      - alert: TandemHasNoLeader
        expr: absent(tandem_leader{} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No coordinator leads, so no campaign moves. Their logs say why; look at etcd first.
      - alert: TandemCannotCompactEtcd
        expr: sum(increase(tandem_compactions_failed_total{}[15m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: etcd keeps its whole history, and will fill up.
      - alert: TandemCannotReload
        expr: max(tandem_reloads_failing{}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Changed tokens or certificates cannot be used, so the earlier ones still hold.
      - alert: TandemHostLost
        expr: max(tandem_agents_down{}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A host went silent. `tandem agents` names it.
      - alert: TandemCampaignHasNoDevices
        expr: max(tandem_campaigns_without_devices{}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No usable device suits a waiting campaign. `tandem list` says what it needs.
      - alert: TandemDeviceQuarantined
        expr: sum(increase(tandem_quarantines_total{}[1h])) > 0
        for: 0m
        labels: { severity: warning }
        annotations:
          summary: A device failed again and again. `tandem devices` says how.
      - alert: TandemStoreFailing
        expr: sum(increase(tandem_agent_store_retries_total{}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Agents cannot store or fetch artifacts, and will stop taking work.
