apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet
spec:
  template:
    spec:
      containers:
        - name: hpnet
          env:
            - {name: HPNET_CACHE_DIR, value: /cache}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache # HPNET_BUNDLE_CACHE_MIB (2048), and a download beside it
          emptyDir: {sizeLimit: 4Gi}
