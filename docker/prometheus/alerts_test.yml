# promtool test rules alerts_test.yml. Each alert fires for "bad" and stays quiet for "good".
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad", job="confvfi"}', values: 0x30}
      - {series: 'up{instance="good", job="confvfi"}', values: 1x30}
    alert_rule_test:
      - alertname: ConfvfiDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, job: confvfi}
            exp_annotations:
              summary: Prometheus cannot read the relay. It is down, or the token has expired.

  - interval: 1m
    input_series:
      - {series: 'confvfi_worker_ready{instance="bad", worker="0"}', values: 0x30}
      - {series: 'confvfi_worker_ready{instance="good", worker="0"}', values: 0x30}
      - {series: 'confvfi_worker_ready{instance="bad", worker="1"}', values: 0x30}
      - {series: 'confvfi_worker_ready{instance="good", worker="1"}', values: 1x30}
    alert_rule_test:
      - alertname: ConfvfiNoWorker
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: No worker is warm, so calls are relayed unfilled.

  - interval: 1m
    input_series:
      - {series: 'confvfi_worker_restarts_total{instance="bad"}', values: 0x10 1 2 3x18}
      - {series: 'confvfi_worker_restarts_total{instance="good"}', values: 0x10 1 2x19}
    alert_rule_test:
      - alertname: ConfvfiWorkerRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Workers keep dying. The log says why.

  - interval: 1m
    input_series:
      - {series: 'confvfi_media_restarts_total{instance="bad"}', values: 0x10 1x19}
      - {series: 'confvfi_media_restarts_total{instance="good"}', values: 0 1x29}
    alert_rule_test:
      - alertname: ConfvfiMediaRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: A media process died or hung, and its calls ended. The log says why.

  - interval: 1m
    input_series:
      - {series: 'confvfi_shed_streams{instance="bad"}', values: 2x30}
      - {series: 'confvfi_shed_streams{instance="good"}', values: 0x15 2x15}
    alert_rule_test:
      - alertname: ConfvfiShedding
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The CPU is short, so some calls are relayed unfilled. Add cores or replicas.

  - interval: 1m
    input_series:
      - {series: 'confvfi_worker_load_ratio{instance="bad"}', values: 0.88x30}
      - {series: 'confvfi_worker_load_ratio{instance="good"}', values: 0.5x15 0.88x15}
    alert_rule_test:
      - alertname: ConfvfiOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The workers are nearly full. Add workers or replicas.

  - interval: 1m
    input_series:
      - {series: 'confvfi_frames_out_total{instance="bad", method="interpolated"}', values: 0+900x30}
      - {series: 'confvfi_frames_out_total{instance="good", method="interpolated"}', values: 0+900x30}
      - {series: 'confvfi_unfilled_slots_total{instance="bad", reason="overload"}', values: 0+300x30}
      - {series: 'confvfi_unfilled_slots_total{instance="good", reason="overload"}', values: 0+30x30}
      - {series: 'confvfi_unfilled_slots_total{instance="bad", reason="unwatched"}', values: 0x30}
      - {series: 'confvfi_unfilled_slots_total{instance="good", reason="unwatched"}', values: 0+900x30}
    alert_rule_test:
      - alertname: ConfvfiNotKeepingUp
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Many gaps stay unfilled for want of a worker's time.

  - interval: 1m
    input_series:
      - {series: 'confvfi_frames_in_total{instance="bad"}', values: 0+600x30}
      - {series: 'confvfi_frames_in_total{instance="good"}', values: 0+600x30}
      - {series: 'confvfi_budget_misses_total{instance="bad"}', values: 0+60x30}
      - {series: 'confvfi_budget_misses_total{instance="good"}', values: 0+6x30}
    alert_rule_test:
      - alertname: ConfvfiOverBudget
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Real frames leave later than the budget allows. The relay is short of CPU.

  - interval: 1m
    input_series:
      - {series: 'confvfi_packets_total{instance="bad", fate="received"}', values: 0+900x30}
      - {series: 'confvfi_packets_total{instance="good", fate="received"}', values: 0+900x30}
      - {series: 'confvfi_packets_total{instance="bad", fate="recovered"}', values: 0+90x30}
      - {series: 'confvfi_packets_total{instance="good", fate="recovered"}', values: 0+9x30}
    alert_rule_test:
      - alertname: ConfvfiPacketLoss
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Over 5 % of video packets go missing on their way to the relay.

  - interval: 1m
    input_series:
      - {series: 'confvfi_stream_limit{instance="bad"}', values: 64x30}
      - {series: 'confvfi_stream_limit{instance="good"}', values: 64x30}
      - {series: 'confvfi_streams{instance="bad"}', values: 60x30}
      - {series: 'confvfi_streams{instance="good"}', values: 50x30}
    alert_rule_test:
      - alertname: ConfvfiNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The relay is close to max_streams.

  - interval: 1m
    input_series:
      - {series: 'confvfi_bridge_state{instance="bad", bridge="sfu", state="retrying"}', values: 1x30}
      - {series: 'confvfi_bridge_state{instance="good", bridge="sfu", state="retrying"}', values: 0x18 1 0x10}
    alert_rule_test:
      - alertname: ConfvfiBridgeFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, bridge: sfu}
            exp_annotations:
              summary: A bridge keeps failing. Its last error is at /api/v1/bridges.
