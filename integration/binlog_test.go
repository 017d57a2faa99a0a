package integration

import (
	"fmt"
	"strconv"
	"time"
)

// binlogStatus is the end of the source's binlog.
type binlogStatus struct {
	file   string
	offset int64
}

func (j *job) binlogStatus() binlogStatus {
	j.t.Helper()
	row := j.sourceRows(dialect("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"))[0]
	offset, err := strconv.ParseInt(row[1], 10, 64)
	must(j.t, err)
	return binlogStatus{file: row[0], offset: offset}
}

// filePosition returns the binlog's end as source.startup takes it.
func (j *job) filePosition() string {
	end := j.binlogStatus()
	return fmt.Sprintf("%s:%d", end.file, end.offset)
}

func (j *job) gtidSet() string {
	return j.sourceRows(dialect("SELECT @@gtid_executed", "SELECT @@gtid_binlog_pos"))[0][0]
}

// nextSecond returns the start of the source's next second once it has come: an event's time has no fraction.
func (j *job) nextSecond() string {
	next := j.sourceInt("SELECT UNIX_TIMESTAMP()") + 1
	j.await("the next second", func() error { return unless(j.sourceInt("SELECT UNIX_TIMESTAMP()") >= next, "not yet") })
	return time.Unix(next, 0).In(time.FixedZone("", 2*60*60)).Format(time.RFC3339)
}

// inAnotherDomain gives a position on MariaDB a second GTID.
func (j *job) inAnotherDomain(statements ...string) {
	j.t.Helper()
	j.exec("/*M! SET gtid_domain_id = 7 */")
	j.exec(statements...)
	j.exec("/*M! SET gtid_domain_id = DEFAULT */")
}

// purgeBinlog begins a new file and deletes all before it. That hits every job on the server.
func (j *job) purgeBinlog() {
	j.t.Helper()
	j.exec("FLUSH BINARY LOGS")
	j.purgeOlderBinlogs()
}

// purgeOlderBinlogs deletes all files but the present one.
func (j *job) purgeOlderBinlogs() {
	j.t.Helper()
	// MySQL keeps a file while the session of a stopped reader lingers in it.
	j.await("the purge", func() error {
		j.exec("PURGE BINARY LOGS TO '" + j.binlogStatus().file + "'")
		left := len(j.sourceRows("SHOW BINARY LOGS"))
		return unless(left == 1, "%d files are left", left)
	})
}
