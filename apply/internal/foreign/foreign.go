// Package foreign turns the records of a Debezium connector into capture's. There are no barriers then,
// so a table has every column that any of its records had, and all but the key may be NULL.
package foreign

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/debezium"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// Encoding is that of the translated records.
var Encoding = envelope.Encoding{Format: envelope.Avro}

// Cover returns a shape that takes the rows of a table and of an event. It is had itself if that does. had is nil for a new table.
func Cover(had, event *schema.Table) (*schema.Table, error) {
	wide := &schema.Table{Name: event.Name, Key: event.Key}
	if had != nil {
		if keyOf(had) != keyOf(event) {
			return nil, unfollowable(had, "its key has changed")
		}
		if had.Keyless() && (len(had.Columns) != len(event.Columns) || slices.ContainsFunc(event.Columns, func(c schema.Column) bool { return had.Find(c.Name) < 0 })) {
			return nil, unfollowable(had, "it has no key to find its former rows by, its columns have changed") // a before-image would match none
		}
		wide = had.Clone()
	}
	for i, c := range event.Columns {
		c.Nullable = !event.InKey(i)
		at := wide.Find(c.Name)
		if at < 0 {
			wide.Columns = append(wide.Columns, c)
			continue
		}
		both, kin := target.Widest(&wide.Columns[at], &c)
		if !kin {
			return nil, unfollowable(had, fmt.Sprintf("its column %s has changed from %s to %s", c.Name, wide.Columns[at].Type, c.Type))
		}
		column := *both
		column.Name, column.Nullable = wide.Columns[at].Name, c.Nullable
		wide.Columns[at] = column
	}
	if had != nil && wide.Equal(had) {
		return had, nil
	}
	return wide, nil
}

func keyOf(t *schema.Table) (names string) {
	for _, i := range t.KeyColumns() {
		names += schema.Quote(strings.ToLower(t.Columns[i].Name))
	}
	return names
}

func unfollowable(t *schema.Table, what string) error {
	return fmt.Errorf("%s cannot be followed, since %s and Debezium does not tell what became of its rows: "+
		"have Debezium snapshot it under a new topic.prefix, or use Millrace's capture", t.Name, what)
}

// Translator reuses its memory, and is for one goroutine.
type Translator struct {
	*debezium.Decoder
	stamp envelope.Stamp
	rows  [2]schema.Row
	// origins gives, for each column of to, that of from, or -1.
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
	if row := after; !t.to.Keyless() {
		if row == nil {
			row = before
		}
		record.Key = table.Codec.AppendKey(nil, row)
	}
	table.Codec.Stamp(&t.stamp, &envelope.Source{CommitMicros: e.CommitMicros})
	record.Value = table.Codec.AppendValue(make([]byte, 0, 256), e.Op, before, after, &t.stamp, 0)
	return record
}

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

// rescale turns a number into a decimal with at least its digits after the point.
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
