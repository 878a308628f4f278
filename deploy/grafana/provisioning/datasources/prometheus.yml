# Start Grafana with PROMETHEUS_URL set, for example to http://localhost:9090.
apiVersion: 1
datasources:
  - name: fles
    uid: fles-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    jsonData:
      timeInterval: 2s  # The scrape interval.
