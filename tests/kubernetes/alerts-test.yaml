# For `promtool test rules`: a farm that is well for 20 minutes, and then has every fault.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'tandem_leader{namespace="default", pod="a"}', values: 1+0x20 0+0x40 }
      - { series: 'tandem_leader{namespace="default", pod="b"}', values: 0+0x60 }
      - { series: 'tandem_leader{namespace="another"}', values: 1+0x60 }
      - { series: 'tandem_compactions_failed_total{namespace="default"}', values: 0+0x20 1+1x40 }
      - { series: 'tandem_reloads_failing{namespace="default"}', values: 0+0x20 1+0x40 }
      - { series: 'tandem_agents_down{namespace="default"}', values: 0+0x20 1+0x40 }
      - { series: 'tandem_campaigns_without_devices{namespace="default"}', values: 0+0x20 1+0x40 }
      - { series: 'tandem_quarantines_total{namespace="default"}', values: 0+0x20 1+0x40 }
      - { series: 'tandem_agent_store_retries_total{namespace="default"}', values: 0+0x20 1+1x40 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 60m, exp_samples: [{ labels: "{}", value: 7 }] }
