apiVersion: batch/v1
kind: Job
metadata:
  name: catalogue-seed
spec:
  # A Job cannot be changed, so it goes away to let the next deploy apply a new image.
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: seed
          image: catalogue
          command: [node, build/nest/apps/seed/src/main.js]
          envFrom:
            - configMapRef: { name: catalogue }
            - secretRef: { name: catalogue-database }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
