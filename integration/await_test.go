package integration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/integration/compare"
)

// patience bounds every wait. It is no measure of speed: it only turns a hang into a failure, and must outlast the
// time that Kafka takes to evict a killed group member.
const patience = 90 * time.Second

// await polls until check returns nil. It fails at once if a service ends that should not.
func (j *job) await(what string, check func() error) {
	j.t.Helper()
	start := time.Now()
	for {
		polled := time.Now()
		err := check()
		j.checkServices()
		if err == nil {
			return
		}
		if time.Since(start) > patience {
			j.t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		// A costly check runs less often, so that it leaves the processors to the services.
		time.Sleep(min(20*time.Millisecond+3*time.Since(polled), time.Second))
	}
}

// unless returns an error with the given text, unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// checkRows compares the result of a query on the target with rows as "psql -At" prints them.
func (j *job) checkRows(query string, want ...string) error {
	got, err := j.targetRows(query)
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	return unless(slices.Equal(got, want), "%s\ngot:\n  %s\nwant:\n  %s",
		query, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
}

func (j *job) wantRows(query string, want ...string) {
	j.t.Helper()
	must(j.t, j.checkRows(query, want...))
}

func (j *job) awaitRows(query string, want ...string) {
	j.t.Helper()
	j.await("rows in the target", func() error { return j.checkRows(query, want...) })
}

func (j *job) sourceTables() []string {
	j.t.Helper()
	var tables []string
	for _, row := range j.sourceRows("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'") {
		tables = append(tables, row[0])
	}
	return tables
}

// checkEqual compares the given tables, or else all tables of the job's database, with their targets.
func (j *job) checkEqual(tables ...string) error {
	j.t.Helper()
	if len(tables) == 0 {
		tables = j.sourceTables()
	}
	unmatched, err := j.targetTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		target, err := j.equalTarget(table, unmatched)
		if err != nil {
			return err
		}
		unmatched = slices.DeleteFunc(unmatched, func(name string) bool { return name == target })
	}
	return nil
}

func (j *job) targetTables() ([]string, error) {
	if j.mirror != nil {
		return j.targetRows("SHOW TABLES")
	}
	return j.targetRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
}

func (j *job) compare(table, target string) error {
	if j.mirror != nil {
		return compare.MySQLTable(j.t.Context(), j.src, j.mirror.conn, j.name, table, j.mirror.db, target)
	}
	return compare.Table(j.t.Context(), j.src, j.dst, j.name, table, target)
}

// equalTarget finds the target that equals table. A long name ends in a hash, so several can be candidates.
func (j *job) equalTarget(table string, targets []string) (string, error) {
	var faults []error
	for _, target := range targets {
		if !compare.Mirrors(target, "st_"+table) {
			continue
		}
		err := j.compare(table, target)
		if err == nil {
			return target, nil
		}
		if !errors.Is(err, compare.ErrDifferent) {
			// Reading can fail while apply alters the table, and leave a result unread.
			if j.src = j.connect(j.name); j.mirror != nil {
				j.reconnectTarget()
			}
		}
		faults = append(faults, err)
	}
	if len(faults) == 0 {
		return "", fmt.Errorf("table %s has no target", table)
	}
	return "", errors.Join(faults...)
}

func (j *job) awaitEqual(tables ...string) {
	j.t.Helper()
	j.await("the target to equal the source", func() error { return j.checkEqual(tables...) })
}

// createFence creates the table that awaitFence writes to. It must exist before capture starts.
func (j *job) createFence() {
	j.t.Helper()
	j.exec("CREATE TABLE fence (n INT PRIMARY KEY)")
}

// awaitFence returns once capture has published all that the source has committed, and apply is at work on it. Without
// it a test could accept a target that is equal only because a change which must not show has yet to be read.
func (j *job) awaitFence() {
	j.t.Helper()
	j.fences++
	j.exec(fmt.Sprintf("INSERT INTO fence VALUES (%d)", j.fences))
	j.awaitRows("SELECT max(n) FROM st_fence", strconv.Itoa(j.fences))
}

// settle waits until the given tables, or else all, have caught up and are equal.
func (j *job) settle(tables ...string) {
	j.t.Helper()
	j.awaitFence()
	j.awaitEqual(tables...)
}

// startSynced starts both services, and waits until the given tables, or else all, are snapshotted and equal.
func (j *job) startSynced(tables ...string) (capture, apply *service) {
	j.t.Helper()
	if len(tables) == 0 {
		tables = j.sourceTables()
	}
	capture, apply = j.startCapture(), j.startApply()
	for _, table := range tables {
		capture.awaitSnapshot(table)
	}
	j.awaitEqual(tables...)
	return capture, apply
}

// awaitCaughtUp waits for everything that the source has committed, in whatever form the routes give it.
func (j *job) awaitCaughtUp() {
	j.t.Helper()
	j.applyCommand(0, "--until-caught-up")
}

// startCaughtUp starts capture, and then runs apply until it has caught up. Only capture goes on.
func (j *job) startCaughtUp() {
	j.t.Helper()
	j.startCapture().awaitStreaming()
	j.awaitCaughtUp()
}

// change runs statements, and then apply until it has caught up.
func (j *job) change(statements ...string) {
	j.t.Helper()
	j.exec(statements...)
	j.awaitCaughtUp()
}
