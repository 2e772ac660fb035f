apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue-redis
spec:
  replicas: 1
  # Two servers behind one Service would split the pods between them, and invalidations with them.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: catalogue-redis }
  template:
    metadata:
      labels: { app: catalogue-redis }
    spec:
      securityContext: { runAsUser: 999 }
      containers:
        - name: redis
          image: redis:8
          args: [redis-server, /etc/redis/redis.conf, --protected-mode, 'no']
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            exec: { command: [redis-cli, ping] }
          livenessProbe:
            exec: { command: [redis-cli, ping] }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 384Mi }
            limits: { memory: 384Mi }
          volumeMounts:
            - { name: config, mountPath: /etc/redis }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
      volumes:
        - name: config
          configMap: { name: catalogue-redis }
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue-redis
spec:
  selector: { app: catalogue-redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
# This Redis has no password, so only the catalogue's pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: catalogue-redis
spec:
  podSelector:
    matchLabels: { app: catalogue-redis }
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app, operator: In, values: [catalogue-api, catalogue-worker] }
