# This file is complete: everything else has a default.
name: inventory                 # the job: topic prefix and transactional id
source:
  url: mysql://st_user_source:${env:MYSQL_PASSWORD}@127.0.0.1:3306
  tables: ['inventory\.(orders|customers|products)']   # regexes, each matching a whole db.table
kafka:
  brokers: [127.0.0.1:9092]
