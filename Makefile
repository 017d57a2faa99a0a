PREFIX  ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/millrace-cdc/millrace/pkg/service.Version=$(VERSION)

GOLANGCI_LINT ?= golangci-lint
TEST_TIMEOUT  ?= 45m

export CGO_ENABLED := 0
# "embedded" or "kafka". Left empty, the demo uses the embedded broker and the tests use Apache Kafka.
export BROKER

.PHONY: build install test test-drift test-ptosc test-mysql-target test-matrix test-long test-interop chaos lint picture demo bench clean

build:
	go build -trimpath -ldflags "$(LDFLAGS)" -o bin/ ./capture ./apply

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/capture bin/apply "$(DESTDIR)$(PREFIX)/bin"

# ARGS go to "go test": make test ARGS='-v -run Snapshot'
# The tests mostly wait for servers, so more run at once than a small machine has cores.
test:
	go test -count=1 -timeout $(TEST_TIMEOUT) -parallel 4 ./... $(ARGS)

# The target of test-drift and chaos: postgres or mysql.
TARGET ?= postgres

# Random DML and DDL. One seed again: make test-drift FIRST=17 SEEDS=1
FIRST ?= 1
SEEDS ?= 200
test-drift:
	go test -count=1 -timeout $(TEST_TIMEOUT) -parallel 6 -run '^TestDrift$$' ./integration -target $(TARGET) -drift.first $(FIRST) -drift.seeds $(SEEDS) $(ARGS)

# Every case, and a kill at each statement, with a second MySQL as the target.
test-mysql-target:
	go test -count=1 -timeout $(TEST_TIMEOUT) -parallel 6 -run '^Test(MySQLTarget.*|Drift)$$' ./integration -target mysql $(ARGS)

test-ptosc:
	@command -v pt-online-schema-change >/dev/null || \
		{ echo "pt-online-schema-change is missing; on Debian or Ubuntu: apt-get install percona-toolkit" >&2; exit 1; }
	go test -count=1 -timeout $(TEST_TIMEOUT) -tags ptosc -run '^TestOnlineSchemaChange$$' ./integration $(ARGS)

# The cases on other servers, each as MySQL/PostgreSQL[/pgbouncer]. One of them: make test-matrix MATRIX=9.6/18
# MariaDB has GTIDs of its own, so it also runs the tests of positions.
MATRIX ?= 8.0.33/15 9.6/18 8.4/16/pgbouncer mariadb/17
test-matrix:
	@failed=; for servers in $(MATRIX); do \
		echo "== $$servers"; set -- $$(echo "$$servers" | tr / ' '); \
		tags=; tests=Cases; [ $$1 != mariadb ] || { tags=mariadb; tests='Cases|Startup.*|Failover.*|MariaDB.*'; }; \
		MILLRACE_MYSQL_VERSION=$$1 MILLRACE_POSTGRES_VERSION=$$2 MILLRACE_PGBOUNCER=$$3 BROKER=$(or $(BROKER),embedded) \
			go test -count=1 -timeout $(TEST_TIMEOUT) -tags "$$tags" -run "^Test($$tests)\$$" ./integration $(ARGS) || failed="$$failed $$servers"; \
	done; [ -z "$$failed" ] || { echo "Failed on:$$failed" >&2; exit 1; }

# Faults that take minutes each, and about 9 GB of disk.
test-long:
	go test -count=1 -timeout $(TEST_TIMEOUT) -tags long -parallel 4 ./integration $(ARGS) -run \
		'LossOfOneBroker|BrokerCrashes|TargetDownForMinutes|KafkaDownPast|EveryConnectionGoesSilent|OutlastsKafkasTimeout|WakesAfterKafkaAborted|PastFourGiB|InflateHugely|AThousandTables|VerifyCases|VerifyWhileTheTargetIsAhead|VerifyOutlasts'

# Against a real Debezium in Kafka Connect. It needs kcat.
test-interop:
	go test -count=1 -timeout $(TEST_TIMEOUT) -tags interop -parallel 4 -run '^TestInterop$$' ./integration $(ARGS)

# The README's picture of the live page.
picture:
	BROKER=embedded go test -count=1 -tags picture -run '^TestPicture$$' ./integration

# Random faults under a seeded workload. An odd seed runs MySQL with GTIDs.
FAULTS ?= 500
SEED   ?= 1
chaos:
	go test -count=1 -timeout $(TEST_TIMEOUT) -v -run '^TestChaos(KeepsTransactionsWhole)?$$' ./integration -target $(TARGET) -chaos.faults $(FAULTS) -chaos.seed $(SEED) $(ARGS)

# Every build tag, so that the longer runs are checked too.
TAGS := dist,interop,long,mariadb,picture,ptosc
lint:
	$(GOLANGCI_LINT) run --build-tags $(TAGS) ./...
	go vet -tags $(TAGS) ./...

# KEEP=1 leaves the pipeline running until Ctrl-C.
demo: build
	@go build -trimpath -o bin/ ./deploy/demo
	@bin/demo $(if $(filter-out 0,$(KEEP)),--keep)

bench: build
	go run ./integration/bench $(ARGS)

clean:
	rm -rf bin dist

include deploy/package/dist.mk
