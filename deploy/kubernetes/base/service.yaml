apiVersion: v1
kind: Service
metadata:
  name: hpnet
spec:
  ports:
    - {name: http, port: 80, targetPort: http, appProtocol: http}
