# Three replicas over one repository, which a job fills, and one PostgreSQL, which holds their queue of jobs.
# docs/deploy.md has the secret, the image and the GPU.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ocrserve-models
spec:
  # Its storage class must be one that several nodes can mount, such as NFS.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ocrserve-pull
spec:
  # A job cannot be changed, so it makes way for the next `kubectl apply`.
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pull
          image: registry.example.com/ocrserve:cpu
          command: [sh, -ec, "test -d /models/sys || ocrserve init /models; ocrserve pull"]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: ocrserve-models}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocrserve
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: ocrserve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ocrserve}
    spec:
      automountServiceAccountToken: false
      # A service named ocrserve-http would set OCRSERVE_HTTP_PORT to a URL.
      enableServiceLinks: false
      # The requests in flight are finished first.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: ocrserve}
      containers:
        - name: ocrserve
          image: registry.example.com/ocrserve:cpu
          args: [serve, --offline]
          env:
            - name: OCRSERVE_API_KEY
              valueFrom:
                secretKeyRef: {name: ocrserve, key: api-key}
            # With a database of your own, put its URL here, and delete the two objects named ocrserve-postgres.
            - {name: OCRSERVE_JOBS, value: "postgresql://ocrserve@ocrserve-postgres/ocrserve"}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: ocrserve, key: postgres-password}
            - name: OCRSERVE_JOBS_KEY
              valueFrom:
                secretKeyRef: {name: ocrserve, key: jobs-key}
            # Half of the default, so that a full queue fits in the memory limit.
            - {name: OCRSERVE_MAX_QUEUE_MIB, value: "1024"}
          ports:
            - {name: app, containerPort: 5000}
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
          # On a GPU the ports open only after the self-test.
          startupProbe:
            httpGet: {path: /v2/health/live, port: app}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: app}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /v2/health/live, port: app}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          lifecycle:
            # The service takes a moment to drop a pod, and a stopping server answers 503.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            # The number of threads follows the CPU limit.
            requests: {cpu: "2", memory: 3Gi}
            limits: {cpu: "2", memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: ocrserve-models, readOnly: true}
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        # For the Triton front end. Only what is used counts as memory.
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ocrserve
spec:
  selector: {app.kubernetes.io/name: ocrserve}
  ports:
    - {name: app, port: 5000, targetPort: app}
    - {name: http, port: 8000, targetPort: http}
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ocrserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ocrserve}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ocrserve-postgres
spec:
  serviceName: ocrserve-postgres
  selector:
    matchLabels: {app.kubernetes.io/name: ocrserve-postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ocrserve-postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        # The image's user postgres.
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:15-bookworm
          env:
            - {name: POSTGRES_USER, value: ocrserve}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: ocrserve, key: postgres-password}
            # A folder of its own, as the volume's root belongs to another user.
            - {name: PGDATA, value: /var/lib/postgresql/data/jobs}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=ocrserve]}
            periodSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: sockets
          emptyDir: {}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Twice --max-jobs-mib, for the write-ahead log and for rows that wait to be vacuumed.
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ocrserve-postgres
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: ocrserve-postgres}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
