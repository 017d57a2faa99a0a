package announce

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// A schema change gives each table's columns after the statement. For CREATE TABLE, and for an ALTER without a fast
// path, capture reads those from the server afterwards. Such a statement waits for them, and later ones wait behind it.

// maxWaitingBytes bounds the statements that wait, since each batch stores them. Past it, the oldest go without their columns.
const maxWaitingBytes = 512 << 10

// Resume takes over the statements that an earlier run left waiting.
func (a *Announcer) Resume(waiting []*state.Statement) {
	if a.SchemaChanges {
		a.waiting = waiting
	}
}

// Waiting returns the statements to store with the batch.
func (a *Announcer) Waiting() []*state.Statement { return a.waiting }

// AddStatement notes a statement of the current transaction, which came from src.
func (a *Announcer) AddStatement(statement *state.Statement, src *envelope.Source) {
	statement.File, statement.Offset, statement.GTID = src.File, src.Pos, string(src.GTID)
	statement.CommitMicros, statement.ServerID, statement.Thread = src.CommitMicros, src.ServerID, src.Thread
	a.uncommitted = append(a.uncommitted, statement)
}

// CommitStatements is for the end of a transaction. Until then its statements are neither published
// nor stored, because a run that resumes inside CREATE TABLE … SELECT reads the statement again.
func (a *Announcer) CommitStatements(batch *publish.Batch) {
	if len(a.uncommitted) > 0 {
		a.waiting, a.uncommitted = append(a.waiting, a.uncommitted...), nil
		a.publishReady(batch, maxWaitingBytes)
	}
}

// SetShape gives a table's shape to the statements that await it. nil means that it can no longer be learned.
func (a *Announcer) SetShape(batch *publish.Batch, table schema.Name, shape *schema.Table) {
	for _, statement := range slices.Concat(a.waiting, a.uncommitted) {
		for i := range statement.Tables {
			if change := &statement.Tables[i]; change.Awaited && change.Table == table {
				change.Shape, change.Awaited = shape, false
			}
		}
	}
	a.publishReady(batch, maxWaitingBytes)
}

// StopWaiting publishes every statement, with the columns that are known. It is for the end of a bounded run.
func (a *Announcer) StopWaiting(batch *publish.Batch) { a.publishReady(batch, 0) }

// publishReady publishes statements until one awaits a shape, and what is left takes no more than so many bytes.
func (a *Announcer) publishReady(batch *publish.Batch, most int) {
	size := 0
	for _, statement := range a.waiting {
		size += storedSize(statement)
	}
	for len(a.waiting) > 0 {
		first := a.waiting[0]
		if size <= most && slices.ContainsFunc(first.Tables, func(c state.TableChange) bool { return c.Awaited }) {
			return
		}
		a.publish(batch, first)
		a.waiting, size = a.waiting[1:], size-storedSize(first)
	}
}

// storedSize estimates a statement's JSON.
func storedSize(statement *state.Statement) int {
	const perPart = 150 // the source, a table or a column
	size := len(statement.DDL) + perPart
	for _, change := range statement.Tables {
		size += perPart
		for i := 0; change.Shape != nil && i < len(change.Shape.Columns); i++ {
			size += perPart + len(strings.Join(change.Shape.Columns[i].Labels, `","`))
		}
	}
	return size
}

func (a *Announcer) publish(batch *publish.Batch, s *state.Statement) {
	changes := make([]envelope.TableChange, len(s.Tables))
	for i, change := range s.Tables {
		changes[i] = envelope.TableChange{Type: change.Type, Name: change.Table, Shape: change.Shape}
	}
	src := &envelope.Source{
		File: s.File, Pos: s.Offset, GTID: []byte(s.GTID), ServerID: s.ServerID, Thread: s.Thread,
		CommitMicros: s.CommitMicros, NowMicros: time.Now().UnixMicro(),
	}
	key, value := a.schemaChanges.SchemaChange(src, s.DB, s.DDL, changes)
	batch.AddSide(a.schemaChanges.Topic(), key, value)
}
