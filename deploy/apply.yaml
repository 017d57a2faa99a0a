# This file is complete: everything else has a default.
name: inventory
kafka:
  brokers: [127.0.0.1:9092]
target:
  url: postgres://st_user_sink:${env:PG_PASSWORD}@127.0.0.1:5432/sync_demo
