# The demo's tables, from MySQL through Redpanda to PostgreSQL: docker compose up --wait
# It is for one person's machine: the passwords have defaults, and Redpanda asks for none.
name: millrace

x-service: &service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: on-failure      # not after "capture stop", which ends it with 0
  stop_grace_period: 30s   # a drain may take 15 s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  mysql:
    image: mysql:8.4.11
    command: [--gtid-mode=ON, --enforce-gtid-consistency=ON]
    environment:
      MYSQL_ROOT_PASSWORD: ${ADMIN_PASSWORD:-demo-admin}
      MYSQL_USER: st_user_source
      MYSQL_PASSWORD: &source-password ${MYSQL_PASSWORD:-demo-source}
    volumes:
      - mysql:/var/lib/mysql
      - ./compose/mysql.sql:/docker-entrypoint-initdb.d/1-grants.sql:ro
      - ./demo/inventory.sql:/docker-entrypoint-initdb.d/2-inventory.sql:ro
    ports: ["127.0.0.1:13306:3306"]
    healthcheck:
      <<: *health
      # Over TCP, which stays closed while the SQL files run.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]

  postgres:
    image: postgres:17.11
    environment:
      POSTGRES_DB: sync_demo
      POSTGRES_PASSWORD: ${ADMIN_PASSWORD:-demo-admin}
      PG_PASSWORD: &sink-password ${PG_PASSWORD:-demo-sink}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./compose/postgres.sql:/docker-entrypoint-initdb.d/user.sql:ro
    ports: ["127.0.0.1:15432:5432"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  redpanda:
    image: redpandadata/redpanda:v26.2.1
    command:
      - redpanda
      - start
      - --mode=dev-container
      # The mode turns both on, and a crash could then lose what was confirmed. rpk knows --set only as a word of its own.
      - --unsafe-bypass-fsync=false
      - --set
      - redpanda.write_caching_default=false
      - --smp=1
      - --memory=1G
      - --kafka-addr=internal://0.0.0.0:9092,external://0.0.0.0:19092
      - --advertise-kafka-addr=internal://redpanda:9092,external://127.0.0.1:19092
      - --schema-registry-addr=0.0.0.0:8081
      - --rpc-addr=redpanda:33145
      - --advertise-rpc-addr=redpanda:33145
    volumes:
      - redpanda:/var/lib/redpanda/data
    ports: ["127.0.0.1:19092:19092", "127.0.0.1:18081:8081"]
    healthcheck:
      <<: *health
      test: [CMD, rpk, cluster, health, --exit-when-healthy]

  console:
    image: redpandadata/console:v3.8.0
    environment:
      CONFIG_FILEPATH: /etc/console.yaml
    volumes:
      - ./compose/console.yaml:/etc/console.yaml:ro
    ports: ["127.0.0.1:18080:8080"]
    depends_on:
      redpanda: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/admin/health"]

  capture:
    <<: *service
    command: [capture, --config, /etc/millrace/capture.yaml]
    environment:
      MYSQL_PASSWORD: *source-password
    volumes:
      - ./compose/capture.yaml:/etc/millrace/capture.yaml:ro
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      mysql: {condition: service_healthy}
      redpanda: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, capture, health, --config, /etc/millrace/capture.yaml]

  apply:
    <<: *service
    command: [apply, --config, /etc/millrace/apply.yaml]
    environment:
      PG_PASSWORD: *sink-password
    volumes:
      - ./compose/apply.yaml:/etc/millrace/apply.yaml:ro
    ports: ["127.0.0.1::8080"]   # any free port, so that --scale works
    depends_on:
      postgres: {condition: service_healthy}
      redpanda: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, apply, health, --config, /etc/millrace/apply.yaml]

volumes:
  mysql:
  postgres:
  redpanda:
