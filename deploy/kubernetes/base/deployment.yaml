# There is no migration job: each replica migrates at start, under a lock in PostgreSQL.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hpnet
spec:
  # The autoscaler owns `replicas`. A number here would reset it at every apply.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # HPNET_DRAIN_SECONDS (5) while endpoints are updated, then up to 20 for open requests.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hpnet}
      containers:
        - name: hpnet
          image: hpnet:cpu
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - configMapRef: {name: hpnet}
            - secretRef: {name: hpnet}
          env:
            # Named, so that a pod says which key the Secret lacks.
            - name: HPNET_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: hpnet, key: HPNET_DATABASE_URL}
            - name: HPNET_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: hpnet, key: HPNET_ADMIN_TOKEN}
          resources:
            # The server counts its threads from the CPU limit. A swap holds two models at once.
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
