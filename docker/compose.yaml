# The relay, Prometheus and Grafana. See docs/containers.md.
name: confvfi

services:
  relay:
    image: confvfi:cpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    environment:
      CONFVFI_ADMIN_TOKEN: ${CONFVFI_ADMIN_TOKEN:?set it to 24 or more random characters}
      # Loopback is no default, since Firefox does not pair with it.
      CONFVFI_PUBLIC_IP: ${PUBLIC_IP:?set it to the address of this machine on its network}
      CONFVFI_LOG_LEVEL: info
    ports:
      - ${BIND_IP:-127.0.0.1}:8080:8080
      - ${BIND_IP:-${PUBLIC_IP}}:40000-40199:40000-40199/udp
    stop_grace_period: 40s # drain_s, and time to hang up
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    configs:
      - source: metrics_token
        target: /run/metrics_token
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set a password for Grafana's admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/confvfi.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

configs:
  metrics_token:
    content: ${METRICS_TOKEN:-${CONFVFI_ADMIN_TOKEN}}

volumes:
  prometheus:
  grafana:
