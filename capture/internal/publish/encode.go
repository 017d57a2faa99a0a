package publish

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Change is one row of the source.
type Change struct {
	Op            envelope.Op
	Before, After schema.Row
	Stamp         *envelope.Stamp
	// Index is the row's place in its event.
	Index int
}

// Add encodes a change, and returns its keys before and after. As in Debezium, a
// tombstone follows a delete, and a change of key is a delete and a create.
func (b *Batch) Add(t *Table, c Change) (oldKey, newKey []byte, err error) {
	if t.Rules != nil {
		if err := b.shape(t.Rules, &c); err != nil || c.Before == nil && c.After == nil {
			return nil, nil, err
		}
	}
	oldKey, newKey = b.key(t, c.Before), b.key(t, c.After)
	switch {
	case c.Op == envelope.Delete:
		err = b.add(t, oldKey, &c, t.headers)
	case c.Op != envelope.Update || bytes.Equal(oldKey, newKey):
		err = b.add(t, newKey, &c, t.headers)
	default:
		gone, come := Change{envelope.Delete, c.Before, nil, c.Stamp, c.Index}, Change{envelope.Create, nil, c.After, c.Stamp, c.Index}
		headers := slices.Clip(t.headers)
		if err = b.add(t, oldKey, &gone, append(headers, kgo.RecordHeader{Key: envelope.NewKeyHeader, Value: t.Codec.AppendKeyHeader(nil, c.After)})); err == nil {
			err = b.add(t, newKey, &come, append(headers, kgo.RecordHeader{Key: envelope.OldKeyHeader, Value: t.Codec.AppendKeyHeader(nil, c.Before)}))
		}
	}
	return oldKey, newKey, err
}

// shape applies the rules. An update that crosses a filter becomes a create or a delete, and a change outside it has no images left.
func (b *Batch) shape(plan *rules.Plan, c *Change) (err error) {
	if c.Before != nil {
		c.Before, err = plan.Apply(&b.scratch[0], c.Before)
	}
	if c.After != nil && err == nil {
		c.After, err = plan.Apply(&b.scratch[1], c.After)
	}
	if c.Op == envelope.Update && c.Before == nil {
		c.Op = envelope.Create
	} else if c.After == nil {
		c.Op = envelope.Delete
	}
	if err != nil {
		return service.Private(err, "a rule fails on a row of "+plan.Shape.Name.String())
	}
	return nil
}

// AddAbsence adds the delete of a published key that the source does not have, unless found has it. The before-image's other values are blank.
func (b *Batch) AddAbsence(t *Table, key schema.Row, stamp *envelope.Stamp, found map[string]bool) error {
	row := t.Shape.Blank()
	for i, part := range t.Shape.Key {
		row[part.Column] = key[i]
	}
	if encoded := b.key(t, row); !found[string(encoded)] {
		found[string(encoded)] = true
		return b.add(t, encoded, &Change{Op: envelope.Delete, Before: row, Stamp: stamp}, t.headers)
	}
	return nil
}

// AddTruncate adds Debezium's event for an emptied table, to each partition.
func (b *Batch) AddTruncate(t *Table, stamp *envelope.Stamp) {
	value := b.keep(t.Codec.AppendValue(b.room(), envelope.Truncate, nil, nil, stamp, 0))
	for partition := range t.Topic.Partitions {
		b.records = append(b.records, kgo.Record{Topic: t.Topic.Name, Value: value, Headers: t.headers, Partition: partition})
	}
}

// AddSide adds a record of one of Debezium's side topics.
func (b *Batch) AddSide(topic string, key, value []byte) {
	b.sides = append(b.sides, &kgo.Record{Topic: topic, Key: key, Value: value})
	b.Bytes += recordBytes + len(key) + len(value)
}

func (b *Batch) add(t *Table, key []byte, c *Change, headers []kgo.RecordHeader) error {
	value := b.keep(t.Codec.AppendValue(b.room(), c.Op, c.Before, c.After, c.Stamp, c.Index))
	if len(value)+len(key) > t.MaxBytes-framingBytes {
		row := c.After
		if row == nil {
			row = c.Before
		}
		return service.Private(fmt.Errorf("the row of %s with key %s makes a record of %.1f MB, over the limit of %.0f MB: "+
			"shrink the row, raise the topic's max.message.bytes if it is below %d MB, or leave the table out of source.tables",
			t.Shape.Name, t.Shape.KeyText(row), float64(len(value))/(1<<20), float64(t.MaxBytes)/(1<<20), kafka.MaxBatchBytes>>20),
			fmt.Sprintf("a row of %s is over the limit of %d MB", t.Shape.Name, t.MaxBytes>>20))
	}
	b.records = append(b.records, kgo.Record{Topic: t.Topic.Name, Key: key, Value: value, Headers: headers})
	record := &b.records[len(b.records)-1]
	b.Bytes += recordBytes
	if t != b.last {
		b.last, b.tables[t.Topic.Name] = t, true
	}
	// Without a key, only one partition keeps a row's changes in order.
	if key != nil && t.Topic.Partitions > 1 {
		record.Partition = int32(byKey.Partition(record, int(t.Topic.Partitions)))
	}
	if c.Op == envelope.Delete && key != nil {
		b.records = append(b.records, kgo.Record{Topic: t.Topic.Name, Key: key, Headers: headers, Partition: record.Partition})
		b.Bytes += recordBytes
	}
	return nil
}
