package binlog

import (
	"bytes"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/capture/internal/source"
)

// Transaction is the one that the stream is in.
type Transaction struct {
	Start source.Point
	// GTID is empty on a server without GTIDs.
	GTID         []byte
	CommitMicros int64
	ServerID     uint32
	Thread       uint32
	// Repeated is set for a transaction that the position already covers.
	Repeated bool

	inDomain mysql.MariadbGTID
	origin   uuid.UUID
	tag      mysql.Tag
	number   int64
	gtidStem int  // the length of GTID without its number
	explicit bool // it ends with a commit, and not with its first statement
}

// Tracker follows the position and the transactions of a stream.
type Tracker struct {
	// Txn is valid while InTxn is set.
	Txn   Transaction
	InTxn bool
	// Query is the last query event.
	Query Query

	position source.Position
	point    source.Point
	gtids    mysql.MysqlGTIDSet // nil if unknown
	server   *source.Server
	// domains takes the place of gtids on MariaDB. ahead are those in which the server
	// is still skipping to the position: until it is done, the offset is not the position's.
	domains, ahead domains
}

func newTracker(server *source.Server, from source.Position) (*Tracker, error) {
	t := &Tracker{position: from, point: from.Point(), server: server}
	t.position.Server = server.UUID
	if from.GTIDs == nil || !ownGTIDs(server, *from.GTIDs) {
		return t, nil
	}
	var err error
	if !server.MariaDB {
		t.gtids, err = parseGTIDs(*from.GTIDs)
	} else if t.domains, err = parseDomains(*from.GTIDs); from.File == "" {
		t.ahead = maps.Clone(t.domains)
	}
	return t, err
}

// ownGTIDs reports whether GTIDs are of the server's kind. MySQL's have a colon.
func ownGTIDs(server *source.Server, text string) bool {
	return server.GTIDs && (text == "" || strings.Contains(text, ":") != server.MariaDB)
}

func parseGTIDs(text string) (mysql.MysqlGTIDSet, error) {
	set := mysql.NewMysqlGTIDSet()
	return set, set.Update(text)
}

// Point returns the end of the last whole transaction.
func (t *Tracker) Point() source.Point { return t.point }

// File returns the name of the current file.
func (t *Tracker) File() string { return t.position.File }

// Position returns the end of the last whole transaction.
func (t *Tracker) Position() source.Position {
	p := t.position
	p.Offset, p.GTIDs = t.point.Offset, nil
	if t.gtids != nil {
		p.GTIDs = new(t.gtids.String())
	} else if t.domains != nil {
		p.GTIDs = new(t.domains.String())
	}
	if len(t.ahead) > 0 {
		p.Server = ""
	}
	return p
}

// Enter takes note of an event, and reports whether it is the last of its
// transaction. The caller then handles it, and after a last one calls Commit.
func (t *Tracker) Enter(e *Event) (last bool, err error) {
	switch e.Type {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		if t.server.MariaDB {
			return false, t.beginInDomain(e)
		}
		return false, t.begin(e)
	case replication.XID_EVENT, replication.XA_PREPARE_LOG_EVENT, replication.INCIDENT_EVENT:
		return true, nil
	case replication.QUERY_EVENT:
		return t.query(e)
	case replication.ROTATE_EVENT:
		if file := string(e.Body[8:]); file != t.position.File {
			t.position.File, t.position.FileCreated = file, 0
			t.point = source.PointAt(file, e.End)
		}
	case replication.FORMAT_DESCRIPTION_EVENT:
		t.position.FileCreated = e.Seconds
	case replication.PREVIOUS_GTIDS_EVENT:
		if t.server.MariaDB {
			err = t.listedDomains(e)
		} else if t.server.GTIDs && t.gtids == nil {
			set, err := mysql.DecodeMysqlGTIDSet(e.Body)
			if err != nil {
				return false, fmt.Errorf("read the GTIDs at the start of %s: %w", t.position.File, err)
			}
			t.gtids = *set
		}
	default:
	}
	if !t.InTxn {
		t.point.Offset = max(t.point.Offset, e.End)
	}
	return false, err
}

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
	x.Start, x.ServerID = source.Point{File: t.point.File, Offset: e.Start}, e.ServerID
	if x.CommitMicros = int64(gtid.ImmediateCommitTimestamp); x.CommitMicros == 0 {
		x.CommitMicros = int64(e.Seconds) * 1e6
	}
	if x.number = gtid.GNO; e.Type == replication.ANONYMOUS_GTID_EVENT {
		x.GTID, x.gtidStem, t.gtids = x.GTID[:0], 0, nil // a set cannot say which anonymous transactions were read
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

func (t *Tracker) query(e *Event) (last bool, err error) {
	if t.Query, err = ParseQuery(e.Body); err != nil {
		return false, err
	}
	text := t.Query.Text
	t.Query.Temporary = e.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0
	t.Txn.Thread, t.Query.mariaDB = t.Query.Thread, t.server.MariaDB
	switch {
	case t.Txn.explicit:
		return string(text) == "COMMIT" || string(text) == "ROLLBACK", nil
	case string(text) == "BEGIN", bytes.HasPrefix(text, []byte("XA START ")),
		bytes.HasPrefix(text, []byte("CREATE TABLE ")) && bytes.HasSuffix(text, []byte(" START TRANSACTION")):
		t.Txn.explicit = true
		return false, nil
	}
	return true, nil
}

// Commit moves the position past the transaction that e ends.
func (t *Tracker) Commit(e *Event) {
	x := &t.Txn
	if t.InTxn && t.gtids != nil && !x.Repeated {
		if known := t.gtids[x.origin][x.tag]; len(known) > 0 && known[len(known)-1].Stop == x.number {
			known[len(known)-1].Stop++
		} else {
			t.gtids.AddGTIDWithTag(x.origin, x.tag, x.number)
		}
	}
	if t.InTxn && t.domains != nil {
		t.domains[x.inDomain.DomainID] = x.inDomain
	}
	if t.InTxn && t.server.MariaDB {
		t.server.NoteCommit(source.Point{File: t.point.File, Offset: e.End})
	}
	t.InTxn, t.point.Offset = false, e.End
}
