package binlog

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// isMySQLSet tells MySQL's GTIDs, uuid:number, from MariaDB's, domain-server-number.
func isMySQLSet(text string) bool { return strings.Contains(text, ":") }

// parseGTIDs reads a GTID set of MySQL.
func parseGTIDs(text string) (mysql.MysqlGTIDSet, error) {
	set := mysql.NewMysqlGTIDSet()
	return set, set.Update(text)
}

// ownerThread is what @@gtid_owned adds to each GTID.
var ownerThread = regexp.MustCompile(`#[0-9]+`)

// checkExecuted refuses a server that lacks transactions which were already published.
func checkExecuted(conn *mysqlconn.Conn, published string) error {
	set, err := parseGTIDs(published)
	if err != nil {
		return err
	}
	// A transaction reaches the stream before it counts as executed, so those still committing count too.
	owned, err := conn.Query("SELECT @@global.gtid_owned")
	if err != nil {
		return err
	}
	committing, err := parseGTIDs(ownerThread.ReplaceAllString(owned[0][0], ""))
	if err != nil {
		return err
	}
	rows, err := conn.Query(fmt.Sprintf("SELECT GTID_SUBTRACT(GTID_SUBTRACT('%s', '%s'), @@global.gtid_executed)", set.String(), committing.String()))
	if err == nil && rows[0][0] != "" {
		err = fmt.Errorf("%w: the server lacks the transactions %s; point source.url at one that has them",
			ErrGap, strings.ReplaceAll(rows[0][0], "\n", ""))
	}
	return err
}

// begin starts a transaction of MySQL. It runs for each, so it allocates only when the GTID's origin or tag changes.
func (t *Tracker) begin(e *Event) error {
	var gtid replication.GtidTaggedLogEvent
	decode := gtid.GTIDEvent.Decode
	if e.Type == replication.GTID_TAGGED_LOG_EVENT {
		decode = gtid.Decode
	}
	if len(e.Body) < 1+replication.SidLength+8 || decode(e.Body) != nil {
		return errMalformed
	}
	x := &t.Txn
	t.InTxn, x.explicit, x.Repeated, x.Thread = true, false, false, 0
	x.Start, x.ServerID, x.number = source.Point{File: t.point.File, Offset: e.Start}, e.ServerID, gtid.GNO
	x.CommitMicros = cmp.Or(int64(gtid.ImmediateCommitTimestamp), int64(e.Seconds)*schema.Second)
	if e.Type == replication.ANONYMOUS_GTID_EVENT {
		x.GTID, x.gtidStem = x.GTID[:0], 0
		t.gtids = nil // a set cannot say which anonymous transactions were read
		return nil
	}
	if origin := uuid.UUID(gtid.SID); x.gtidStem == 0 || origin != x.origin || gtid.Tag != x.tag {
		x.origin, x.tag, x.GTID = origin, gtid.Tag, append(x.GTID[:0], origin.String()+":"...)
		if tag := x.tag.String(); tag != "" {
			x.GTID = append(x.GTID, tag+":"...)
		}
		x.gtidStem = len(x.GTID)
	}
	x.GTID = strconv.AppendInt(x.GTID[:x.gtidStem], x.number, 10)
	for _, interval := range t.gtids[x.origin][x.tag] {
		x.Repeated = x.Repeated || interval.Start <= x.number && x.number < interval.Stop
	}
	return nil
}

// listedGTIDs takes the GTIDs at the start of a file, if the position had none.
func (t *Tracker) listedGTIDs(e *Event) error {
	if !t.server.GTIDs || t.gtids != nil {
		return nil
	}
	set, err := mysql.DecodeMysqlGTIDSet(e.Body)
	if err != nil {
		return fmt.Errorf("read the GTIDs at the start of %s: %w", t.position.File, err)
	}
	t.gtids = *set
	return nil
}

// commitGTID adds the transaction to the set. Nearly always it extends the last interval, which needs no allocation.
func (t *Tracker) commitGTID() {
	x := &t.Txn
	if t.gtids == nil || x.Repeated {
		return
	}
	if known := t.gtids[x.origin][x.tag]; len(known) > 0 && known[len(known)-1].Stop == x.number {
		known[len(known)-1].Stop++
	} else {
		t.gtids.AddGTIDWithTag(x.origin, x.tag, x.number)
	}
}
