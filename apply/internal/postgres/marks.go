package postgres

import (
	"context"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// EndFrozen implements target.Database.
func (c *Conn) EndFrozen(ctx context.Context) error {
	return c.exec(ctx, `SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity w, unnest(pg_blocking_pids(w.pid)) b (pid), pg_stat_activity a
		WHERE w.wait_event_type = 'Lock' AND w.usename = current_user AND a.pid = b.pid AND a.usename = current_user
		AND a.application_name = 'millrace' AND a.wait_event_type = 'Client' AND a.state_change < now() - interval '20 s'`)
}

// moveColumns begin with the key of the marks.
var moveColumns = []column{
	{index: 0, name: "consumer_group", kind: schema.KindText, wire: wireTypes[schema.KindText]},
	{index: 1, name: "topic", kind: schema.KindText, wire: wireTypes[schema.KindText]},
	{index: 2, name: "partition", kind: schema.KindInt32, wire: wireTypes[schema.KindInt32]},
	{index: 3, name: "epoch", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
	{index: 4, name: "was", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
	{index: 5, name: "next", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
}

// moveStatements is how many statements queueMoves queues.
const moveStatements = 3

// queueMoves begins the transaction with the compare-and-set of its marks. One that fails divides by zero, which stops the rest.
func (c *Conn) queueMoves(ctx context.Context, parts []target.Part) error {
	var moves arrays
	moves.reset(moveColumns)
	for _, part := range parts {
		for _, m := range part.Moves {
			moves.add(&c.encoder, moveColumns, schema.Row{
				{Bytes: []byte(c.job.Group)}, {Bytes: []byte(part.Table.Topic)}, {Int: int64(m.Partition)}, {Int: part.Table.Epoch}, {Int: m.From}, {Int: m.To},
			})
		}
	}
	if c.moveSQL == "" {
		// On large values, PostgreSQL's default compression costs more than all the rest of the pipeline.
		var lz4 bool
		if err := c.db.QueryRow(ctx, "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'").Scan(&lz4); err != nil {
			return Classify(err)
		}
		if c.settingsSQL = "SELECT set_config('lock_timeout', '0', true), " + giveUpWhenIdle + ", " + byIndex; lz4 {
			c.settingsSQL += ", set_config('default_toast_compression', 'lz4', true)"
		}
		// With the group as a constant, PostgreSQL would read all of its marks once for each that moves.
		c.moveSQL = `WITH moved AS (UPDATE ` + c.job.Own("marks") + ` t SET next_offset = s.next FROM ` + unnest(moveColumns) + ` s
			WHERE ` + lookUp(moveColumns[:3]) + ` AND t.next_offset = s.was AND t.epoch >= s.epoch RETURNING 1)
			SELECT 1 / (count(*) = cardinality($1::text[]))::integer FROM moved`
	}
	if c.depth > 0 {
		c.queue("SAVEPOINT millrace", nil)
	} else {
		c.queue(begin, nil)
	}
	c.queue(c.settingsSQL, nil)
	c.queue(c.moveSQL, moves.parameters())
	return nil
}
