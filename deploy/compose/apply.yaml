name: inventory
kafka:
  brokers: [redpanda:9092]
  schema_registry: http://redpanda:8081
target:
  url: postgres://st_user_sink:${env:PG_PASSWORD}@postgres:5432/sync_demo
http:
  listen: 0.0.0.0:8080
