apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hpnet-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
