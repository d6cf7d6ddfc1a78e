global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: confvfi
    authorization:
      credentials_file: /run/metrics_token
    static_configs:
      - targets: ["relay:8080"]
