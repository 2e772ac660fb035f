apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue-worker
spec:
  replicas: 2
  # The metrics port opens before the app starts: a worker that fails at boot must not count as ready.
  minReadySeconds: 10
  selector:
    matchLabels: { app: catalogue-worker }
  template:
    metadata:
      labels: { app: catalogue-worker }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '9465' }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: worker
          image: catalogue
          command: [node, build/nest/apps/worker/src/main.js]
          envFrom:
            - configMapRef: { name: catalogue }
            - secretRef: { name: catalogue-database }
          ports:
            - { name: metrics, containerPort: 9465 }
          startupProbe:
            httpGet: { path: /metrics, port: metrics }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
