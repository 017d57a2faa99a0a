name: inventory
source:
  url: mysql://st_user_source:${env:MYSQL_PASSWORD}@mysql:3306
  tables: ['inventory\..*']
kafka:
  brokers: [redpanda:9092]
  schema_registry: http://redpanda:8081
  partitions: 3   # so that several members of apply share even a small table
http:
  listen: 0.0.0.0:8080
