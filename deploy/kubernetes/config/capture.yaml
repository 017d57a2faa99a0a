name: inventory
source:
  url: mysql://st_user_source:${env:MYSQL_PASSWORD}@mysql:3306
  tables: ['inventory\..*']
kafka:
  brokers: [kafka:9092]
http:
  listen: 0.0.0.0:8080
