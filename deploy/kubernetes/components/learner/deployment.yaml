apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet-learner
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    # Not the servers' label, or their Service would send requests here.
    matchLabels: {app.kubernetes.io/name: hpnet-learner}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hpnet-learner}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: learner
          image: hpnet-learner
          envFrom:
            - configMapRef: {name: hpnet}
            - secretRef: {name: hpnet}
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: cache, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: hpnet-models}
        - name: cache # pretrained weights and features, which a new pod makes again
          emptyDir: {sizeLimit: 8Gi}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
