package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// version is the format of apply's own tables.
const version = 1

// Table is a source table as of one epoch in the target.
type Table struct {
	Epoch int64
	*plan
}

// record is what millrace_tables stores about a table.
type record struct {
	Version int `json:"version"`
	// Layout describes the current epoch's records.
	control.Layout
	Target Name `json:"target"`
	// Built is the shape that the target has. It differs from the layout's only during a resync.
	Built *schema.Table `json:"built"`
	// Staged is set during a resync.
	Staged bool `json:"staged,omitempty"`
	// Shared is set if the target held rows before. A ledger then lists the rows that apply wrote, and it removes no others.
	Shared bool `json:"shared,omitempty"`
	// Ended is set while the source table is not captured.
	Ended bool `json:"ended,omitempty"`
	// Yielded is set once another table has taken over the target.
	Yielded bool `json:"yielded,omitempty"`
	// AdriftUntil is set after a gap: the table goes on with its first barrier from this offset of the control topic.
	AdriftUntil int64 `json:"adrift_until,omitempty"`
}

// Flowing reports whether the table has marks, from which its topic can be read. t may be nil.
func (t *Table) Flowing() bool { return t != nil && t.AdriftUntil == 0 }

// plan is a record, compiled. Epochs with equal records share one.
type plan struct {
	record
	text  string
	Codec *envelope.Codec
	// sinks are where the epoch's rows go.
	sinks []*relation
	// copyRest counts the batches that go without COPY, after it met rows that were there.
	copyRest atomic.Int32
}

func (r *record) target() *relation { return newRelation(r.Target, r.Built, false) }
func (r *record) stage() *relation  { return newRelation(r.Target.helper("stage"), r.Shape, false) }
func (r *record) ledger() *relation { return newRelation(r.Target.helper("ledger"), r.Built, true) }

func (r *record) relations() []*relation {
	switch {
	case r.Staged:
		return []*relation{r.stage()}
	case r.Shared:
		return []*relation{r.target(), r.ledger()}
	}
	return []*relation{r.target()}
}

func (t *Target) compile(epoch int64, text string, known *Table) (*Table, error) {
	if known != nil && known.text == text {
		return &Table{epoch, known.plan}, nil
	}
	p := &plan{text: text}
	if err := control.Unmarshal([]byte(text), version, &p.record); err != nil {
		return nil, fmt.Errorf("a row of %s cannot be read: %w", t.own("tables"), err)
	}
	p.sinks, p.Codec = p.relations(), envelope.New(p.Format, t.Job, p.Shape)
	return &Table{epoch, p}, nil
}

// own returns one of apply's own tables.
func (t *Target) own(table string) string { return Name{t.Table.home(), "millrace_" + table}.sql() }

// setUpLock keeps two members from creating the same object at once.
const setUpLock = "SELECT pg_advisory_xact_lock(hashtext('millrace'))"

// SetUp creates apply's own tables if they are missing.
func (c *Conn) SetUp(ctx context.Context) error {
	var encoding string
	if err := c.db.QueryRow(ctx, "SHOW server_encoding").Scan(&encoding); err != nil {
		return classify(err)
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the target database has the encoding %s, which cannot hold all of MySQL's text: create one with ENCODING 'UTF8'", encoding)
	}
	return c.transact(ctx, func() error {
		if err := c.exec(ctx, setUpLock); err != nil {
			return err
		}
		if exists, err := c.exists(ctx, c.own("marks")); err != nil || exists {
			return err
		}
		return c.createIn(ctx, c.Table.home(),
			`CREATE TABLE IF NOT EXISTS `+c.own("jobs")+` (consumer_group text PRIMARY KEY, version integer NOT NULL,
				control_topic_id text NOT NULL, control_offset bigint NOT NULL, skipped_to bigint NOT NULL)`,
			`CREATE TABLE IF NOT EXISTS `+c.own("tables")+` (consumer_group text, topic text, epoch bigint NOT NULL,
				target text NOT NULL UNIQUE, record text NOT NULL, PRIMARY KEY (consumer_group, topic))`,
			`CREATE TABLE `+c.own("marks")+` (consumer_group text, topic text, partition integer,
				next_offset bigint NOT NULL, epoch bigint NOT NULL, PRIMARY KEY (consumer_group, topic, partition)) WITH (fillfactor = 50)`)
	})
}

// createIn runs statements that create tables in a schema, after creating that if it is missing.
func (c *Conn) createIn(ctx context.Context, namespace string, statements ...string) error {
	var exists bool
	err := classify(c.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", namespace).Scan(&exists))
	if err == nil && !exists {
		err = c.exec(ctx, setUpLock, "CREATE SCHEMA IF NOT EXISTS "+quote(namespace))
	}
	if err == nil {
		err = c.exec(ctx, statements...)
	}
	if sqlState(err) == insufficientPrivilege {
		return fmt.Errorf("the PostgreSQL user may not create tables in the schema %s: run CREATE SCHEMA IF NOT EXISTS %s; GRANT USAGE, CREATE ON SCHEMA %[2]s TO %s",
			namespace, quote(namespace), quote(c.db.Config().User))
	}
	return err
}

func (c *Conn) exists(ctx context.Context, quotedName string) (exists bool, err error) {
	err = c.db.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", quotedName).Scan(&exists)
	if sqlState(err) == insufficientPrivilege { // on the schema; creating it then says what to grant
		return false, fmt.Errorf("the PostgreSQL user may not use the schema of %s: run GRANT USAGE, CREATE ON SCHEMA to %s", quotedName, quote(c.db.Config().User))
	}
	return exists, classify(err)
}

func (c *Conn) ensureIndex(ctx context.Context, i index) error {
	if exists, err := c.exists(ctx, i.name.sql()); err != nil || exists {
		return err
	}
	return c.exec(ctx, "CREATE INDEX "+quote(i.name.Table)+" ON "+i.table.sql()+" ("+i.expressions+")")
}

// Resume returns where to read the control topic from, and the tables that the barriers before it left.
func (c *Conn) Resume(ctx context.Context, controlTopicID string) (controlOffset int64, tables []*Table, err error) {
	var storedID string
	var storedVersion int
	if err := c.db.QueryRow(ctx, `INSERT INTO `+c.own("jobs")+` VALUES ($1, $2, $3, 0, -1)
		ON CONFLICT (consumer_group) DO UPDATE SET consumer_group = $1 RETURNING version, control_topic_id, control_offset, skipped_to`,
		c.Group, version, controlTopicID).Scan(&storedVersion, &storedID, &controlOffset, &c.skippedTo); err != nil {
		return 0, nil, classify(err)
	}
	if storedVersion > version {
		return 0, nil, fmt.Errorf("%s has format version %d and this release reads up to %d: upgrade Millrace", c.own("jobs"), storedVersion, version)
	}
	if storedID != controlTopicID {
		return 0, nil, fmt.Errorf("%w: the target followed other topics of the job %s, which were deleted or are in another cluster than kafka.brokers",
			control.ErrGap, c.Job)
	}
	c.controlTopicID = controlTopicID
	tables, err = c.readTables(ctx, "")
	return controlOffset, tables, err
}

func (c *Conn) readTables(ctx context.Context, locking string) (tables []*Table, err error) {
	rows, _ := c.db.Query(ctx, "SELECT epoch, record FROM "+c.own("tables")+" WHERE consumer_group = $1"+locking, c.Group)
	stored, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storedTable])
	if err != nil {
		return nil, classify(err)
	}
	for _, s := range stored {
		table, err := c.compile(s.Epoch, s.Record, nil)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// rewrite stores a changed record of a table that no barrier is running on.
func (c *Conn) rewrite(ctx context.Context, t *Table, target string) error {
	text, err := json.Marshal(&t.record)
	if err != nil {
		return err
	}
	_, err = c.db.Exec(ctx, "UPDATE "+c.own("tables")+" SET epoch = $3, record = $4, target = coalesce(nullif($5, ''), target) WHERE consumer_group = $1 AND topic = $2",
		c.Group, t.Topic, t.Epoch, string(text), target)
	return classify(err)
}

type storedTable struct {
	Epoch  int64
	Record string
}

// SaveControlOffset notes that every barrier below an offset has run, which left the topics in
// these epochs at least. If not, the database was restored, or the group has skipped since Resume.
func (c *Conn) SaveControlOffset(ctx context.Context, offset int64, topics []string, epochs []int64) error {
	saved, err := c.db.Exec(ctx, "UPDATE "+c.own("jobs")+` SET control_offset = greatest(control_offset, $2)
		WHERE consumer_group = $1 AND control_topic_id = $3 AND skipped_to = $4 AND NOT EXISTS (SELECT FROM unnest($5::text[], $6::bigint[]) k (topic, epoch)
			WHERE NOT EXISTS (SELECT FROM `+c.own("tables")+` t WHERE t.consumer_group = $1 AND t.topic = k.topic AND t.epoch >= k.epoch))`,
		c.Group, offset, c.controlTopicID, c.skippedTo, topics, epochs)
	if err == nil && saved.RowsAffected() == 0 {
		return ErrMoved
	}
	return classify(err)
}

// lockTable reads a table's row for a barrier. It returns nil if there is none.
func (c *Conn) lockTable(ctx context.Context, topic string, known *Table) (*Table, error) {
	var s storedTable
	err := c.db.QueryRow(ctx, "SELECT epoch, record FROM "+c.own("tables")+" WHERE consumer_group = $1 AND topic = $2 FOR UPDATE NOWAIT", c.Group, topic).
		Scan(&s.Epoch, &s.Record)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, classify(err)
	}
	return c.compile(s.Epoch, s.Record, known)
}

// saveTable stores a table in its next epoch. Marks that are missing, or of a former topic, start at the barrier.
func (c *Conn) saveTable(ctx context.Context, r *record, at control.Epoch, known *Table) (*Table, error) {
	r.Version, r.KeySchema, r.ValueSchema, r.AdriftUntil = version, "", "", 0
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if _, err := c.db.Exec(ctx, `WITH marks AS (
			INSERT INTO `+c.own("marks")+` AS m SELECT $1, $2, n - 1, o, $3 FROM unnest($4::bigint[]) WITH ORDINALITY u (o, n)
			ON CONFLICT (consumer_group, topic, partition) DO UPDATE SET epoch = $3, next_offset = CASE WHEN $7 THEN excluded.next_offset ELSE m.next_offset END)
		INSERT INTO `+c.own("tables")+` VALUES ($1, $2, $3, $5, $6) ON CONFLICT (consumer_group, topic) DO UPDATE SET epoch = $3, target = $5, record = $6`,
		c.Group, at.Topic, at.Number, at.Offsets, r.Target.sql(), string(text), known != nil && known.TopicID != r.TopicID); err != nil {
		return nil, classify(err)
	}
	return c.compile(at.Number, string(text), known)
}
