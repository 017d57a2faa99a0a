package foreign

import (
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/debezium"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Encoding is that of the translated records.
var Encoding = envelope.Encoding{Format: envelope.Avro}

// Translator reuses its memory, and is for one goroutine.
type Translator struct {
	*debezium.Decoder
	stamp envelope.Stamp
	rows  [2]schema.Row
	// from is the last event's shape, and to its table's. origins gives, for each column of to, its index in from, or -1.
	from, to *schema.Table
	origins  []int
}

// Covers reports whether Translate last had these shapes, so that Cover need not be asked.
func (t *Translator) Covers(table *target.Table, e *debezium.Event) bool {
	return t.to == table.Shape && t.from == e.Shape
}

// Translate returns an event as a record of a table whose shape covers it.
func (t *Translator) Translate(table *target.Table, e *debezium.Event, original *kgo.Record) *kgo.Record {
	if !t.Covers(table, e) {
		t.from, t.to, t.origins = e.Shape, table.Shape, nil
		for _, c := range t.to.Columns {
			t.origins = append(t.origins, t.from.Find(c.Name))
		}
	}
	before, after := t.widen(&t.rows[0], e.Before), t.widen(&t.rows[1], e.After)
	record := &kgo.Record{Topic: original.Topic, Partition: original.Partition, Offset: original.Offset}
	switch {
	case t.to.Keyless():
	case after != nil:
		record.Key = table.Codec.AppendKey(nil, after)
	default:
		record.Key = table.Codec.AppendKey(nil, before)
	}
	table.Codec.Stamp(&t.stamp, &envelope.Source{CommitMicros: e.CommitMicros})
	record.Value = table.Codec.AppendValue(make([]byte, 0, 256), e.Op, before, after, &t.stamp, 0)
	return record
}

// widen returns an event's row in the table's columns and types.
func (t *Translator) widen(buffer *schema.Row, row schema.Row) schema.Row {
	if row == nil {
		return nil
	}
	*buffer = (*buffer)[:0]
	for i, origin := range t.origins {
		v := schema.Value{Null: true}
		if origin >= 0 {
			v = row[origin]
		}
		if to := &t.to.Columns[i]; !v.Null && to.Kind() == schema.KindDecimal {
			v = rescale(v, &t.from.Columns[origin], to.Scale)
		} else if !v.Null && to.Type == schema.Double && t.from.Columns[origin].Type == schema.Float {
			v.Int = int64(math.Float64bits(float64(math.Float32frombits(uint32(v.Int)))))
		}
		*buffer = append(*buffer, v)
	}
	return *buffer
}

// rescale turns an integer or a decimal into a decimal of a scale that is no less than its own.
func rescale(v schema.Value, of *schema.Column, scale int) schema.Value {
	if of.Kind() != schema.KindDecimal {
		v.Bytes = schema.AppendDecimal(nil, strconv.AppendInt(nil, v.Int, 10))
	}
	if scale == of.Scale {
		return v
	}
	u, negative := schema.ParseUnscaled(v.Bytes)
	for range scale - of.Scale {
		u.MulAdd(10, 0)
	}
	return schema.Value{Bytes: u.Append(nil, negative)}
}
