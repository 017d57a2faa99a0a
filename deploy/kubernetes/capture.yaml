apiVersion: apps/v1
kind: Deployment
metadata:
  name: millrace-capture
spec:
  replicas: 1 # a second would wait as a standby
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: millrace
      app.kubernetes.io/component: capture
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30 # a drain may take 15 s
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: capture
          image: millrace
          command: [capture, --config, /etc/millrace/capture.yaml]
          env:
            - name: MYSQL_PASSWORD
              valueFrom:
                secretKeyRef: {name: millrace, key: MYSQL_PASSWORD}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe: # passes during an outage of a server, which a restart would not cure
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi} # room for a very large row
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/millrace, readOnly: true}
      volumes:
        - name: config
          configMap: {name: millrace-capture}
