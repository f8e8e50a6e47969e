apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: hpnet
spec:
  jobLabel: app.kubernetes.io/name # the alerts look for up{job="hpnet"}
  selector:
    matchLabels: {app.kubernetes.io/name: hpnet}
  podMetricsEndpoints:
    - {port: http, interval: 15s}
