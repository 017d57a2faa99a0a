package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/schema"
)

// Partition names one partition of a table's topic.
type Partition struct {
	Topic  string
	Number int32
}

// Marks returns the offset of the next record to write, for the partitions of some topics.
func (c *Conn) Marks(ctx context.Context, topics []string) (map[Partition]int64, error) {
	marks := map[Partition]int64{}
	var p Partition
	var next int64
	rows, _ := c.db.Query(ctx, "SELECT topic, partition, next_offset FROM "+c.own("marks")+" WHERE consumer_group = $1 AND topic = ANY($2)", c.Group, topics)
	_, err := pgx.ForEachRow(rows, []any{&p.Topic, &p.Number, &next}, func() error {
		marks[p] = next
		return nil
	})
	return marks, classify(err)
}

// lockMarks locks marks in the order in which writes move them, so that the two cannot deadlock.
func (c *Conn) lockMarks(ctx context.Context, topics []string) error {
	_, err := c.db.Exec(ctx, "SELECT FROM "+c.own("marks")+` WHERE consumer_group = $1 AND topic = ANY($2) ORDER BY topic COLLATE "C", partition FOR UPDATE`, c.Group, topics)
	return classify(err)
}

// giveUpWhenIdle frees the marks of a member that freezes or loses its host between two statements.
const giveUpWhenIdle = "set_config('idle_in_transaction_session_timeout', '20s', true)"

// EndFrozen ends the sessions of members that froze in the middle of a statement, and that hold up another.
func (c *Conn) EndFrozen(ctx context.Context) error {
	return c.exec(ctx, `SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity w, unnest(pg_blocking_pids(w.pid)) b (pid), pg_stat_activity a
		WHERE w.wait_event_type = 'Lock' AND w.usename = current_user AND a.pid = b.pid AND a.usename = current_user
		AND a.application_name = 'millrace' AND a.wait_event_type = 'Client' AND a.state_change < now() - interval '20 s'`)
}

var moveColumns = []column{
	{index: 0, name: "topic", kind: schema.KindText, wire: wireTypes[schema.KindText]},
	{index: 1, name: "partition", kind: schema.KindInt32, wire: wireTypes[schema.KindInt32]},
	{index: 2, name: "epoch", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
	{index: 3, name: "was", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
	{index: 4, name: "next", kind: schema.KindInt64, wire: wireTypes[schema.KindInt64]},
}

// moveStatements is how many statements queueMoves queues.
const moveStatements = 3

// queueMoves begins the transaction with the compare-and-set of its marks. One that fails divides by zero, which stops the rest.
func (c *Conn) queueMoves(ctx context.Context, parts []Part) error {
	var moves arrays
	moves.reset(moveColumns)
	for _, part := range parts {
		for _, m := range part.Moves {
			moves.add(&c.encoder, moveColumns, schema.Row{{Bytes: []byte(part.Table.Topic)}, {Int: int64(m.Partition)}, {Int: part.Table.Epoch}, {Int: m.From}, {Int: m.To}})
		}
	}
	if c.moveSQL == "" {
		// On large values, PostgreSQL's default compression costs more than all the rest of the pipeline.
		var lz4 bool
		if err := c.db.QueryRow(ctx, "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'").Scan(&lz4); err != nil {
			return classify(err)
		}
		if c.settingsSQL = "SELECT " + giveUpWhenIdle + ", " + byIndex; lz4 {
			c.settingsSQL += ", set_config('default_toast_compression', 'lz4', true)"
		}
		c.moveSQL = `WITH moved AS (UPDATE ` + c.own("marks") + ` m SET next_offset = s.next FROM ` + unnest(moveColumns, 1) + ` s
			WHERE m.consumer_group = $1 AND m.topic = s.topic AND m.partition = s.partition AND m.next_offset = s.was AND m.epoch >= s.epoch RETURNING 1)
			SELECT 1 / (count(*) = cardinality($2::text[]))::integer FROM moved`
	}
	c.queue("BEGIN ISOLATION LEVEL READ COMMITTED", nil)
	c.queue(c.settingsSQL, nil)
	c.queue(c.moveSQL, slices.Concat([][]byte{[]byte(c.Group)}, moves.parameters()))
	return nil
}
