package source

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// MariaDB does not count the transactions that are logged and not yet visible, so its low mark waits until there are none.
//
// Commits pass in groups through three locks: log, sync and commit. SHOW MASTER STATUS takes the first and SHOW STATUS
// the last, so after both at most one group before the head is still invisible. It is visible once Binlog_group_commits
// moves, or once Binlog_snapshot_position is at the head. The latter holds only if a transaction ends there: a new
// file and a checkpoint also move that position, and overtake the group. XA COMMIT takes effect after all three
// locks, but XA RECOVER lists the transaction until it has.

// stall is the longest that a thread is assumed to need from one step of a commit to the next, unless it waits for a
// semi-synchronous replica. It ends the wait where none of those signs will come: on an idle server whose binlog does
// not end with a transaction that the stream has read, and for an XA transaction that stays prepared.
const stall = time.Second

// visibility is what earlier low marks and the stream have found.
type visibility struct {
	committed atomic.Int64 // the packed end of the last transaction in the stream
	visible   atomic.Int64 // a packed place before which every transaction is visible
}

// packed fits a point into one word, for atomic use.
func (p Point) packed() int64 { return p.File<<40 | p.Offset }

// NoteCommit tells low marks that a transaction ends at p.
func (s *Server) NoteCommit(p Point) { s.visibility.committed.Store(p.packed()) }

type commitStatus struct {
	position Point // Binlog_snapshot_position
	groups   int64 // Binlog_group_commits
	semiSync bool  // a commit waits for a replica
}

func readCommitStatus(conn *mysqlconn.Conn) (commitStatus, error) {
	rows, err := conn.Query("SHOW GLOBAL STATUS WHERE variable_name IN ('Binlog_snapshot_file', 'Binlog_snapshot_position'," +
		" 'Binlog_group_commits', 'Rpl_semi_sync_master_wait_sessions')")
	values := map[string]string{}
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	if err == nil && len(values) < 4 {
		err = errors.New("the source does not report the state of its commits, which a snapshot needs")
	}
	return commitStatus{
		PointAt(values["Binlog_snapshot_file"], schema.CatalogNumber(values["Binlog_snapshot_position"])),
		schema.CatalogNumber(values["Binlog_group_commits"]), schema.CatalogNumber(values["Rpl_semi_sync_master_wait_sessions"]) > 0,
	}, err
}

// await returns once every transaction before head is visible.
func (v *visibility) await(conn *mysqlconn.Conn, head Point) error {
	if v.visible.Load() == head.packed() {
		return nil
	}
	first, err := readCommitStatus(conn)
	if err != nil {
		return err
	}
	if err := poll(conn, first, func(now commitStatus) (bool, error) {
		return now.groups > first.groups || now.position == head && v.committed.Load() == head.packed(), nil
	}); err != nil {
		return err
	}
	waiting, err := preparedXA(conn)
	if err == nil && len(waiting) > 0 {
		err = poll(conn, first, func(commitStatus) (bool, error) {
			still, err := preparedXA(conn)
			waiting = slices.DeleteFunc(waiting, func(xid string) bool { return !slices.Contains(still, xid) })
			return len(waiting) == 0, err
		})
	}
	if err == nil {
		v.visible.Store(head.packed())
	}
	return err
}

// poll waits until done says so, or for the length of a stall. Time in which a commit waits for a replica does not count.
func poll(conn *mysqlconn.Conn, status commitStatus, done func(commitStatus) (bool, error)) error {
	for since, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, stall/20) {
		if status.semiSync {
			since = time.Now()
		}
		if finished, err := done(status); finished || err != nil || time.Since(since) > stall {
			return err
		}
		time.Sleep(pause) // the connection ends with the run, and the next query then fails
		var err error
		if status, err = readCommitStatus(conn); err != nil {
			return err
		}
	}
}

func preparedXA(conn *mysqlconn.Conn) ([]string, error) {
	rows, err := conn.Query("XA RECOVER")
	xids := make([]string, len(rows))
	for i, row := range rows {
		xids[i] = strings.Join(row, ",")
	}
	return xids, err
}
