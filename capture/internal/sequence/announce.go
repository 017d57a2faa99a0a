package sequence

import (
	"cmp"

	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// statementSource returns the source block of the current transaction as a whole, or of its DDL.
func (s *sequencer) statementSource() *envelope.Source {
	source := s.source(cmp.Or(s.txn.opened, s.Tracker.Txn.Start.Offset))
	source.NowMicros = s.clock.now
	return &source
}

// announcedID names the current transaction as Debezium does.
func (s *sequencer) announcedID() string { return envelope.TransactionID(s.statementSource()) }

// counted reports whether a change belongs to the transaction that is announced. One that was held back does not.
func (s *sequencer) counted(c *change) bool {
	return s.Announcer.Transactions && s.Tracker.InTxn && c.txn == s.Tracker.Txn.Start
}

func (s *sequencer) announceCommit() {
	if len(s.Announcer.Counts()) > 0 {
		s.Announcer.EndTransaction(s.batch, s.announcedID(), s.Tracker.Txn.CommitMicros)
	}
	s.Announcer.CommitStatements(s.batch)
}

func (s *sequencer) announceTruncate(t *table) {
	if s.Announcer.Truncates && t.Flowing() {
		t.out.Codec.Stamp(&s.scratch.stamp, s.statementSource())
		s.batch.AddTruncate(t.out, &s.scratch.stamp)
	}
}

var changeTypes = map[ddl.Kind]envelope.ChangeType{
	ddl.Create: envelope.Created, ddl.Drop: envelope.Dropped, ddl.Alter: envelope.Altered, ddl.Rename: envelope.Altered, ddl.Rewrite: envelope.Altered, ddl.Truncate: "",
}

// announceDDL announces a statement that has been handled, if it concerns captured tables.
func (s *sequencer) announceDDL(text string, changes []ddl.Change) {
	if !s.Announcer.SchemaChanges {
		return
	}
	statement := &state.Statement{DDL: text}
	for _, c := range changes {
		kind, isDDL := changeTypes[c.Kind]
		t := s.tables.get(c.Table)
		if c.Kind == ddl.Rename && s.tables.Matches(s.tables.fold(c.To)) {
			t = s.tables.get(c.To)
		}
		if !isDDL || t == nil || !t.Captured {
			continue
		}
		statement.DB = t.DB
		if s.ruled(t.Name) { // it may hold a default, which becomes the value of a hidden column
			statement.DDL = ""
		}
		change := state.TableChange{Type: kind, Table: t.Name, Awaited: t.Phase == state.Unknown && kind != envelope.Dropped}
		if t.known() {
			change.Shape = t.out.Shape
		}
		if c.Kind != ddl.Truncate { // Debezium lists no table for it
			statement.Tables = append(statement.Tables, change)
		}
	}
	if statement.DB != "" {
		s.Announcer.AddStatement(statement, s.statementSource())
	}
}
