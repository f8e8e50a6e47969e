apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet
spec:
  template:
    spec:
      containers:
        - name: hpnet
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: hpnet-models, readOnly: true}
