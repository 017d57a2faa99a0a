# The live page. Every process shows the whole job.
apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  selector:
    app.kubernetes.io/name: millrace
    app.kubernetes.io/component: capture
  publishNotReadyAddresses: true # the page says why a service is not ready
  ports:
    - {name: http, port: 8080, targetPort: http}
