apiVersion: 1
providers:
  - name: hpnet
    type: file
    options: {path: /etc/grafana/dashboards}
