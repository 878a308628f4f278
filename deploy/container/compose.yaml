# NOT RUN: `docker compose config` accepts this file, but no container engine has started it. See docs/how-to/deploy.md.
name: fles

x-daemon: &daemon
  image: localhost/fles
  pull_policy: never
  init: true
  restart: on-failure:12
  volumes:
    - ./farm.toml:/etc/fles/farm.toml:ro
    - results:/var/lib/fles

services:
  scheduler:
    <<: *daemon
    command: [scheduler, --config, /etc/fles/farm.toml, --run, "${FLES_RUN:-1}"]
    # It is then stopped first, and can drain the run.
    depends_on: [source, builder, store, worker-0, worker-1, monitor]
    stop_grace_period: 3m
  source:
    <<: *daemon
    command: [source, --config, /etc/fles/farm.toml]
  builder:
    <<: *daemon
    command: [builder, --config, /etc/fles/farm.toml]
  store:
    <<: *daemon
    command: [store, --config, /etc/fles/farm.toml]
  worker-0:
    <<: *daemon
    command: [worker, --config, /etc/fles/farm.toml, --id, "0"]
  worker-1:
    <<: *daemon
    command: [worker, --config, /etc/fles/farm.toml, --id, "1"]
  monitor:
    <<: *daemon
    command: [monitor, --config, /etc/fles/farm.toml]
    ports: ["127.0.0.1:9464:9464"]

  prometheus:
    image: docker.io/prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - ./targets.yml:/etc/prometheus/targets.yml:ro
      - metrics:/prometheus
  grafana:
    image: docker.io/grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      PROMETHEUS_URL: http://prometheus:9090
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  results:
  metrics:
