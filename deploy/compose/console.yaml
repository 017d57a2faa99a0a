kafka:
  brokers: [redpanda:9092]
schemaRegistry:
  enabled: true
  urls: [http://redpanda:8081]
redpanda:
  adminApi:
    enabled: true
    urls: [http://redpanda:9644]
analytics:
  enabled: false
