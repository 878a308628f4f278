# prometheus --config.file=prometheus.yml
global:
  # Well below monitor.linger_s, so that a run's last figures are seen.
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: fles
    file_sd_configs:
      - files: [targets.yml]
