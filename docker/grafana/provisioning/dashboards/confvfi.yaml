apiVersion: 1
providers:
  - name: confvfi
    type: file
    options:
      path: /etc/grafana/dashboards
