apiVersion: 1
providers:
  - name: fles
    folder: fles
    type: file
    options:
      path: /etc/grafana/dashboards
