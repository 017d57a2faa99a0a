package debezium

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/registry"
	"github.com/millrace-cdc/millrace/schema"
)

// Errors that a change of configuration cures.
var (
	ErrSchemaless = errors.New("the record is JSON without a schema, so its columns have no types: " +
		"set the connector's key.converter.schemas.enable and value.converter.schemas.enable to true, and have it fill a new topic")
	ErrNoRegistry = errors.New("the record is Avro from a schema registry: set kafka.schema_registry")
	ErrFormat     = errors.New("the record is neither JSON with a schema nor Avro in Confluent's framing: change the connector's key.converter and value.converter")

	errKey = errors.New("the key is not a struct of columns: remove the connector's transforms of keys")
)

// ErrTombstone is returned for a record without a value, which callers pass over.
var ErrTombstone = errors.New("the record is a tombstone")

// Event is one change.
type Event struct {
	// Shape is the same pointer for the same table and schemas. A Truncate has no key, so only its Name counts.
	Shape *schema.Table
	Op    envelope.Op
	// Before and After are nil where the event has no such image. They are valid until the next Decode, and as long as the record is.
	Before, After schema.Row
	CommitMicros  int64
}

// Decoder reads change events. It is for one goroutine.
type Decoder struct {
	registry *registry.Client

	byHead    map[string]*layout
	headBytes int // the size of byHead's keys
	// Most records are like the one before.
	lastKey, lastValue *layout

	values     parser // shared by the two below
	json       jsonParser
	avro       avroParser
	rowBuffers schema.Row
}

// NewDecoder returns a decoder. Without a registry it reads JSON only.
func NewDecoder(client *registry.Client) *Decoder {
	d := &Decoder{registry: client, byHead: map[string]*layout{}}
	d.json.parser, d.avro.parser = &d.values, &d.values
	return d
}

// Decode reads a record. Of the key it uses only the schema, because the images hold the key's values.
func (d *Decoder) Decode(ctx context.Context, key, value []byte) (Event, error) {
	if len(value) == 0 {
		return Event{}, ErrTombstone
	}
	l, body, err := d.open(ctx, value, &d.lastValue)
	if err == nil && l.plan == nil {
		l.plan, err = newPlan(l.root)
	}
	if err != nil {
		return Event{}, err
	}
	var keyTree *tree
	if len(key) > 0 {
		k, _, err := d.open(ctx, key, &d.lastKey)
		if err != nil {
			return Event{}, fmt.Errorf("key: %w", err)
		}
		keyTree = k.tree
	}
	if value[0] == 0 {
		d.avro.parse(l.tree, body)
	} else {
		d.json.parse(l.tree, body)
	}
	return d.event(l, keyTree)
}

func (d *Decoder) event(l *layout, key *tree) (e Event, err error) {
	p, slots := l.plan, d.values.slots
	op, db, table := slots[p.op.slot].Bytes, slots[p.db.slot].Bytes, slots[p.table.slot].Bytes
	if d.values.bad || len(op) != 1 || len(db) == 0 || len(table) == 0 {
		return e, ErrMalformed
	}
	e.Op, e.CommitMicros = envelope.Op(op[0]), slots[p.millis.slot].Int*1000
	if p.micros != nil && !slots[p.micros.slot].Null {
		e.CommitMicros = slots[p.micros.slot].Int
	}
	if e.Shape, err = l.shape(db, table, key); err != nil {
		return Event{}, err
	}
	width := len(p.columns)
	d.rowBuffers = slices.Grow(d.rowBuffers[:0], 2*width)[:2*width]
	if e.Before, err = p.before.row(&d.values, e.Shape, d.rowBuffers[:width]); err != nil {
		return Event{}, err
	}
	if e.After, err = p.after.row(&d.values, e.Shape, d.rowBuffers[width:]); err != nil {
		return Event{}, err
	}
	if !e.complete() {
		return Event{}, fmt.Errorf("an event of %s with the op %q has the wrong images: %w", e.Shape.Name, op, ErrMalformed)
	}
	return e, nil
}

// complete reports whether the event has the images that its operation needs, and no other.
func (e *Event) complete() bool {
	before, after := e.Before != nil, e.After != nil
	switch e.Op {
	case envelope.Read, envelope.Create:
		return !before && after
	case envelope.Update:
		return before && after
	case envelope.Delete:
		return before && !after
	case envelope.Truncate:
		return !before && !after
	}
	return false
}
