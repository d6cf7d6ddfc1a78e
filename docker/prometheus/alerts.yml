groups:
  - name: confvfi
    rules:
      - alert: ConfvfiDown
        expr: up{job="confvfi"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read the relay. It is down, or the token has expired.

      - alert: ConfvfiNoWorker
        expr: max by (instance) (confvfi_worker_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is warm, so calls are relayed unfilled.

      - alert: ConfvfiWorkerRestarting
        expr: sum by (instance) (increase(confvfi_worker_restarts_total[15m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying. The log says why.

      - alert: ConfvfiMediaRestarting
        expr: increase(confvfi_media_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A media process died or hung, and its calls ended. The log says why.

      - alert: ConfvfiShedding
        expr: confvfi_shed_streams > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The CPU is short, so some calls are relayed unfilled. Add cores or replicas.

      - alert: ConfvfiOverloaded
        expr: avg by (instance) (confvfi_worker_load_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The workers are nearly full. Add workers or replicas.

      - alert: ConfvfiNotKeepingUp
        expr: |
          sum by (instance) (rate(confvfi_unfilled_slots_total{reason=~"late|overload|worker_failed"}[5m]))
            > 0.2 * sum by (instance) (rate(confvfi_frames_out_total{method!="real"}[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Many gaps stay unfilled for want of a worker's time.

      - alert: ConfvfiOverBudget
        expr: |
          sum by (instance) (rate(confvfi_budget_misses_total[5m]))
            > 0.05 * sum by (instance) (rate(confvfi_frames_in_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Real frames leave later than the budget allows. The relay is short of CPU.

      - alert: ConfvfiPacketLoss
        expr: |
          sum by (instance) (rate(confvfi_packets_total{fate!="received"}[5m]))
            > 0.05 * sum by (instance) (rate(confvfi_packets_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5 % of video packets go missing on their way to the relay.

      - alert: ConfvfiNearlyFull
        expr: confvfi_streams > 0.9 * confvfi_stream_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The relay is close to max_streams.

      - alert: ConfvfiBridgeFailing
        expr: max by (instance, bridge) (max_over_time(confvfi_bridge_state{state="retrying"}[1m])) == 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: A bridge keeps failing. Its last error is at /api/v1/bridges.
