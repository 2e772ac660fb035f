apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: catalogue-api }
  template:
    metadata:
      labels: { app: catalogue-api }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '9464' }
    spec:
      terminationGracePeriodSeconds: 40
      containers:
        - name: api
          image: catalogue
          command: [node, build/nest/apps/api/src/main.js]
          envFrom:
            - configMapRef: { name: catalogue }
            - secretRef: { name: catalogue-database }
          ports:
            - { name: http, containerPort: 3000 }
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Requests still arrive until every proxy has heard that the pod is leaving.
            preStop:
              exec: { command: [sleep, '5'] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue-api
spec:
  selector: { app: catalogue-api }
  ports:
    - { name: http, port: 80, targetPort: http }
