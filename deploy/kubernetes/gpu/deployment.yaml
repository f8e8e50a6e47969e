apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet
spec:
  strategy:
    # An extra pod would wait for ever in a cluster with no GPU to spare.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: hpnet
          env:
            # With `auto`, a broken driver would leave the pod serving slowly on its CPUs.
            - {name: HPNET_DEVICE, value: cuda}
          resources:
            # Images are decoded on the CPU.
            requests: {cpu: "6", memory: 8Gi}
            limits: {cpu: "6", memory: 8Gi, nvidia.com/gpu: 1}
