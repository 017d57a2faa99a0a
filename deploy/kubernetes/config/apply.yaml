name: inventory
kafka:
  brokers: [kafka:9092]
target:
  url: postgres://st_user_sink:${env:PG_PASSWORD}@postgres:5432/sync_demo
http:
  listen: 0.0.0.0:8080
