package binlog

import (
	"bytes"
	"maps"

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

	explicit bool // it ends with a commit, and not with its first statement

	// The parts of GTID on MySQL.
	origin   uuid.UUID
	tag      mysql.Tag
	number   int64
	gtidStem int // the length of GTID without its number
	// The same on MariaDB.
	inDomain mysql.MariadbGTID
}

// Tracker follows the position and the transactions of a stream.
type Tracker struct {
	// Txn is valid while InTxn is set.
	Txn   Transaction
	InTxn bool
	// Query is the last query event.
	Query Query

	server   *source.Server
	position source.Position // only its server and file are kept up to date
	point    source.Point
	gtids    mysql.MysqlGTIDSet // nil if unknown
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
		return t, err
	}
	t.domains, err = parseDomains(*from.GTIDs)
	if from.File == "" {
		t.ahead = maps.Clone(t.domains)
	}
	return t, err
}

// ownGTIDs reports whether GTIDs are of the server's kind.
func ownGTIDs(server *source.Server, text string) bool {
	return server.GTIDs && (text == "" || isMySQLSet(text) != server.MariaDB)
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
		p.Server = "" // so that a restart goes by GTID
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
		} else {
			err = t.listedGTIDs(e)
		}
	default:
	}
	if !t.InTxn {
		t.point.Offset = max(t.point.Offset, e.End)
	}
	return false, err
}

// query reports whether a statement ends its transaction.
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
	t.point.Offset = e.End
	if t.InTxn && t.server.MariaDB {
		t.commitInDomain()
	} else if t.InTxn {
		t.commitGTID()
	}
	t.InTxn = false
}
