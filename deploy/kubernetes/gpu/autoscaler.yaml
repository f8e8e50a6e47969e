apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: hpnet
spec:
  # A second replica would wait for ever in a cluster with one GPU. With two, ask for two: a lone
  # replica is away while it is replaced.
  minReplicas: 1
