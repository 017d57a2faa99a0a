# Both services, for servers that exist. They need the Secret millrace, with MYSQL_PASSWORD and PG_PASSWORD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [capture.yaml, apply.yaml, service.yaml]
images:
  - name: millrace
    newName: registry.example.com/millrace # build deploy/Dockerfile, and push it to your registry
    newTag: dev
# A changed file gives its ConfigMap a new name, which replaces the pods.
configMapGenerator:
  - name: millrace-capture
    files: [config/capture.yaml]
  - name: millrace-apply
    files: [config/apply.yaml]
