package binlog

import (
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// domainEvent is MariaDB's GTID event.
type domainEvent struct {
	mysql.MariadbGTID
	// standalone is set when the transaction is one statement, without a commit.
	standalone bool
	// xid names the XA transaction that this one prepares.
	xid string
	// void is set for the start and the rollback of an ALTER in two phases. Its commit repeats the statement.
	void bool
}

func parseDomainEvent(e *Event) (g domainEvent, err error) {
	const (
		standalone, groupCommit, preparesXA, completesXA = 1, 2, 64, 128
		startsAlter, rollsBackAlter                      = 2, 8
	)
	in := reader{rest: e.Body}
	g.SequenceNumber, g.DomainID, g.ServerID = in.number(8), uint32(in.number(4)), e.ServerID
	flags := in.number(1)
	if g.standalone = flags&standalone != 0; flags&groupCommit != 0 {
		in.take(8) // the group's id
	}
	if flags&(preparesXA|completesXA) != 0 {
		if xid := in.xid(1); flags&preparesXA != 0 {
			g.xid = xid
		}
	}
	g.void = len(in.rest) > 0 && in.rest[0]&(startsAlter|rollsBackAlter) != 0
	return g, in.err()
}

// asMySQL maps MariaDB's own events to those of MySQL that play the same part. A GTID event and a list of GTIDs keep their bodies.
var asMySQL = map[replication.EventType]replication.EventType{
	replication.MARIADB_ANNOTATE_ROWS_EVENT:             replication.ROWS_QUERY_EVENT,
	replication.MARIADB_BINLOG_CHECKPOINT_EVENT:         replication.IGNORABLE_EVENT,
	replication.MARIADB_GTID_EVENT:                      replication.GTID_EVENT,
	replication.MARIADB_GTID_LIST_EVENT:                 replication.PREVIOUS_GTIDS_EVENT,
	replication.MARIADB_START_ENCRYPTION_EVENT:          replication.IGNORABLE_EVENT,
	replication.MARIADB_QUERY_COMPRESSED_EVENT:          replication.QUERY_EVENT,
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  replication.WRITE_ROWS_EVENTv1,
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: replication.UPDATE_ROWS_EVENTv1,
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: replication.DELETE_ROWS_EVENTv1,
}

// translate makes an event of MariaDB read like one of MySQL.
func (s *Stream) translate(e *Event) (err error) {
	own := e.Type
	if own >= replication.MARIADB_ANNOTATE_ROWS_EVENT { // spares common events the map
		if same, known := asMySQL[own]; known {
			e.Type = same
		}
	}
	compressed := own != e.Type // if it is a query or rows
	switch {
	case e.Type == replication.GTID_EVENT:
		s.domain, err = parseDomainEvent(e)
	case e.Type == replication.QUERY_EVENT && (s.domain.void || compressed):
		q, err := ParseQuery(e.Body)
		if err != nil {
			return err
		}
		if !s.domain.void {
			return s.inflateTail(e, q.Text)
		}
		e.Body = e.Body[:len(e.Body)-len(q.Text)] // an empty statement still ends its transaction
	case e.IsRows() && compressed:
		rows, err := ParseRows(e)
		if err != nil {
			return err
		}
		return s.inflateTail(e, rows.Images)
	}
	return err
}

// xaStart returns the statement with which MySQL would follow a GTID event that begins an XA transaction.
func xaStart(gtid Event, xid string) Event {
	const emptyHead = 14 // no status variables, and no database
	gtid.Type, gtid.Body = replication.QUERY_EVENT, append(make([]byte, emptyHead), "XA START "+xid...)
	return gtid
}

// inflateTail replaces the compressed end of an event's body.
func (s *Stream) inflateTail(e *Event, tail []byte) (err error) {
	start := len(s.batch.bytes)
	s.batch.bytes = append(s.batch.bytes, e.Body[:len(e.Body)-len(tail)]...)
	s.batch.bytes, err = s.zlib.Append(s.batch.bytes, tail)
	e.Body = s.batch.bytes[start:]
	return err
}
