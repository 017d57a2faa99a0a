package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// finding is one entry of check --json.
type finding struct{ Level, Subject, Found, Needed, Fix string }

// wantFinding looks for a finding of a level that has all the texts.
func wantFinding(t *testing.T, all []finding, level string, texts ...string) {
	t.Helper()
	if !slices.ContainsFunc(all, func(f finding) bool {
		return f.Level == level && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(f.Subject+f.Found+f.Needed+f.Fix, text) })
	}) {
		t.Errorf("no %s has %q in %+v", level, texts, all)
	}
}

func TestCheckPassesAndChangesNothing(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 3)
	j.captureCommand(0, "check").mustPrint("Problems: 0. Warnings: 0.")
	j.applyCommand(0, "check").mustPrint("Problems: 0.", "no job "+j.name)
	topics, err := j.topics(t.Context())
	must(t, errors.Join(err, unless(len(topics) == 0, "check created %v", topics), j.checkRows("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", "0")))

	capture, _ := j.startSynced()
	j.captureCommand(0, "check")
	j.applyCommand(0, "check").mustPrint("Problems: 0. Warnings: 0.")
	j.exec("DELETE FROM items WHERE id = 1")
	j.awaitEqual()
	if capture.logged(`msg="trying again"`) {
		t.Error("check disturbed the running job")
	}
}

func TestCaptureCheckReportsEverythingAtOnce(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t, "--binlog-format=MIXED", "--binlog-row-image=MINIMAL", "--binlog-expire-logs-seconds=3600", "--server-id=77")
	j.createItems("orders", 1)
	j.createBag("bag")
	j.exec("CREATE DATABASE other", "CREATE TABLE other.Orders (id INT PRIMARY KEY)", "REVOKE REPLICATION SLAVE ON *.* FROM "+stack.SourceUser)
	j.capture.Source.Tables = append(j.capture.Source.Tables, `other\..*`, j.name+`\.order`)
	j.capture.More["source.server_id"], j.capture.More["rules"] = "77", `[{match: '.*\.orders', drop: [nmae]}]`
	_, err := admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, j.topic("orders"))
	must(t, err)

	all := decodeOutput[[]finding](j.captureCommand(1, "check", "--json"))
	wantFinding(t, all, "problem", "binlog_format=MIXED", "SET PERSIST binlog_format")
	wantFinding(t, all, "problem", "binlog_row_image=MINIMAL", "FULL")
	wantFinding(t, all, "problem", "server_id", "77")
	wantFinding(t, all, "problem", "GRANT", "REPLICATION SLAVE")
	wantFinding(t, all, "problem", "nmae", "name")
	wantFinding(t, all, "warning", "binlog_expire_logs_seconds=3600")
	wantFinding(t, all, "warning", "matches no table", "nearest tables are "+j.name+".orders")
	wantFinding(t, all, "warning", "no key in "+j.name+".bag")
	wantFinding(t, all, "warning", j.name+".orders", "other.Orders", "${database_name}")
	wantFinding(t, all, "warning", j.topic("orders"), "cleanup.policy=compact", "kafka-configs.sh")

	capture := j.startCapture()
	capture.awaitExit(1)
	capture.mustPrint("binlog_format=MIXED", "binlog_row_image=MINIMAL", "REPLICATION SLAVE")
	if s := j.captureStatus(); s.State != "failed" || !strings.Contains(s.Cause, "binlog_format") {
		t.Errorf("status is %+v", s)
	}
}

func TestCheckNoticesAReplicaThatLogsNoUpdates(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t, "--skip-log-slave-updates")
	j.createItems("items", 1)
	j.captureCommand(0, "check")
	follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'"       // it is never started
	if len(j.sourceRows("SHOW VARIABLES LIKE 'log_replica_updates'")) == 0 { // before 8.0.26
		follow = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'"
	}
	j.exec(follow)
	wantFinding(t, decodeOutput[[]finding](j.captureCommand(1, "check", "--json")), "problem", "_updates=OFF", "restart this replica")
}

func TestCheckNoticesBrokersThatCannotRunTransactions(t *testing.T) {
	t.Parallel()
	broker, err := stack.StartKafka(t.Context(), stack.KafkaOptions{Properties: []string{"transaction.state.log.replication.factor=3"}})
	must(t, stopLater(t, broker, err))
	j := newJob(t, plain)
	j.capture.Kafka.Brokers = broker.Brokers
	wantFinding(t, decodeOutput[[]finding](j.captureCommand(1, "check", "--json")), "problem", "transaction.state.log.replication.factor=3")
}

func TestApplyCheckReportsEverythingAtOnce(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	for _, table := range []string{"a", "b", "c"} {
		j.createItems(table, 1)
	}
	j.execTarget("CREATE TABLE st_a (id date, extra int NOT NULL)", "ALTER TABLE st_a OWNER TO "+stack.SinkUser, "CREATE SCHEMA locked")
	j.apply.More["routes"] = `[{match: '.*\.[bc]', table: locked.both}, {match: nothing}]`
	j.startCapture().awaitSnapshot("c")
	j.await("all layouts", func() error { return unless(len(j.captureStatus().Tables) == 3, "fewer tables") })

	all := decodeOutput[[]finding](j.applyCommand(1, "check", "--json"))
	wantFinding(t, all, "problem", "schema locked", "GRANT USAGE, CREATE")
	wantFinding(t, all, "problem", "st_a", "type date", "TYPE integer")
	wantFinding(t, all, "problem", "st_a", `ADD COLUMN "name"`)
	wantFinding(t, all, "problem", "st_a", "extra", "DROP NOT NULL")
	wantFinding(t, all, "problem", "st_a", "ADD PRIMARY KEY")
	wantFinding(t, all, "problem", j.name+".b", j.name+".c", "merge: true")
	wantFinding(t, all, "warning", "routes[1].match", "matches no table")
	apply := j.startApply()
	apply.awaitExit(1)
	apply.mustPrint("schema locked", "ADD PRIMARY KEY", "merge: true")
}
