apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/redis.yaml
  - kubernetes/seed.yaml
  - kubernetes/api.yaml
  - kubernetes/worker.yaml
images:
  # Add `newName` with the place where you pushed the image.
  - name: catalogue
    newTag: 0.1.0
configMapGenerator:
  - name: catalogue
    literals: [REDIS_URL=redis://catalogue-redis:6379]
  - name: catalogue-redis
    files: [redis.conf]
