package sequence

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// Announcements is the kafka.debezium section: what else Debezium can publish. Apply needs none of it.
type Announcements struct {
	SchemaChanges bool            `koanf:"schema_changes"`
	Transactions  bool            `koanf:"transactions"`
	Truncates     bool            `koanf:"truncates"`
	Heartbeat     config.Duration `koanf:"heartbeat"`
}

// Sides are the topics for announcements. Each is nil unless it is on.
type Sides struct {
	Announcements
	schemaChanges, transactions, heartbeats *envelope.Side
	lastBeat                                time.Time
}

// OpenSides creates the topics that are on, and registers their schemas.
func OpenSides(ctx context.Context, wanted Announcements, parts *Parts) (*Sides, error) {
	var failures error
	open := func(on bool, kind envelope.SideKind) *envelope.Side {
		if !on {
			return nil
		}
		encoding := parts.Encoding
		side := encoding.Side(kind, parts.Job)
		err := parts.Publisher.Ensure(ctx, map[string]kafka.TopicSettings{side.Topic(): kafka.Expiring})
		if key, value := side.AvroSchemas(); encoding.Registry && err == nil {
			encoding.KeyID, encoding.ValueID, err = parts.Registry.Register(ctx, side.Topic(), key, value)
		}
		failures = errors.Join(failures, err)
		return encoding.Side(kind, parts.Job)
	}
	sides := &Sides{
		Announcements: wanted, schemaChanges: open(wanted.SchemaChanges, envelope.SchemaChanges),
		transactions: open(wanted.Transactions, envelope.Transactions), heartbeats: open(wanted.Heartbeat.Duration > 0, envelope.Heartbeats),
	}
	return sides, failures
}

func (s *Sequencer) announceHeartbeat() {
	if side := s.Sides.heartbeats; side != nil && time.Since(s.Sides.lastBeat) >= s.Sides.Heartbeat.Duration {
		s.Sides.lastBeat = time.Now()
		key, value := side.Heartbeat(s.Sides.lastBeat.UnixMicro())
		s.batch.AddSide(side.Topic(), key, value)
	}
}

func (s *Sequencer) statementSource() *envelope.Source {
	source := s.source(cmp.Or(s.txn.opened, s.Tracker.Txn.Start.Offset))
	source.NowMicros = s.txn.now
	return &source
}

func (s *Sequencer) announceTruncate(t *table) {
	if s.Sides.Truncates && t.Flowing() {
		t.out.Codec.Stamp(&s.stamp, s.statementSource())
		s.batch.AddTruncate(t.out, &s.stamp)
	}
}

var changeTypes = map[ddl.Kind]envelope.ChangeType{
	ddl.Create: envelope.Created, ddl.Drop: envelope.Dropped, ddl.Alter: envelope.Altered, ddl.Rename: envelope.Altered, ddl.Rewrite: envelope.Altered, ddl.Truncate: "",
}

// announceDDL publishes a statement on captured tables. A table's columns go with it where the statement alone tells them.
func (s *Sequencer) announceDDL(db, statement string, changes []ddl.Change) {
	side := s.Sides.schemaChanges
	if side == nil {
		return
	}
	var tables []envelope.TableChange
	concerned := false
	for _, c := range changes {
		kind, isDDL := changeTypes[c.Kind]
		t := s.tables[s.fold(c.Table)]
		if c.Kind == ddl.Rename && s.Matches(s.fold(c.To)) {
			t = s.tables[s.fold(c.To)]
		}
		if !isDDL || t == nil || !t.Captured {
			continue
		}
		if concerned, db = true, t.DB; s.ruled(t.Name) { // it may hold a default, which becomes the value of a hidden column
			statement = ""
		}
		change := envelope.TableChange{Type: kind, Name: t.Name}
		if t.known() {
			change.Shape = t.out.Shape
		}
		if kind != "" {
			tables = append(tables, change)
		}
	}
	if concerned {
		key, value := side.SchemaChange(s.statementSource(), db, statement, tables)
		s.batch.AddSide(side.Topic(), key, value)
	}
}

// counted reports whether a change belongs to the transaction that is announced. One that was held back does not.
func (s *Sequencer) counted(c *change) bool {
	return s.Sides.transactions != nil && s.Tracker.InTxn && c.txn == s.Tracker.Txn.Start
}

// announceRows begins the transaction, with its first rows, and gives a change its place in it.
func (s *Sequencer) announceRows(c *change) {
	if !s.counted(c) {
		return
	}
	c.source.Transaction, c.source.TotalOrder, c.source.TableOrder = envelope.TransactionID(s.statementSource()), 1, 1
	if len(s.txn.counts) == 0 && s.txn.skip == nil {
		key, value := s.Sides.transactions.Begin(c.source.Transaction, c.source.CommitMicros)
		s.batch.AddSide(s.Sides.transactions.Topic(), key, value)
	}
	for _, count := range s.txn.counts {
		if c.source.TotalOrder += count.Events; count.Name == c.table.Name {
			c.source.TableOrder += count.Events
		}
	}
}

func (s *Sequencer) countRows(c *change, rows int64) {
	if !s.counted(c) {
		return
	}
	if i := slices.IndexFunc(s.txn.counts, func(count envelope.TableCount) bool { return count.Name == c.table.Name }); i >= 0 {
		s.txn.counts[i].Events += rows
	} else {
		s.txn.counts = append(s.txn.counts, envelope.TableCount{Name: c.table.Name, Events: rows})
	}
}

func (s *Sequencer) announceCommit() {
	if len(s.txn.counts) > 0 {
		source := s.statementSource()
		key, value := s.Sides.transactions.End(envelope.TransactionID(source), source.CommitMicros, s.txn.counts)
		s.batch.AddSide(s.Sides.transactions.Topic(), key, value)
		s.txn.counts = nil
	}
}
