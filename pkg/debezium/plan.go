package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// ErrUnwrapped is returned for a record that is no change event.
var ErrUnwrapped = errors.New("the record is not one of Debezium's envelopes, with before, after, source and op: " +
	"remove ExtractNewRecordState and like transforms from the connector, and have it fill a new topic")

// plan holds the nodes of an envelope's schema that an Event is made of.
type plan struct {
	before, after  image
	columns        []schema.Column
	op, db, table  *node
	millis, micros *node // before Debezium 2.6 there are no microseconds
}

// image is the struct before or after, with a converter for each field.
type image struct {
	*node
	converters []converter
}

func newPlan(root *node) (*plan, error) {
	source := root.find("source", wireStruct)
	p := &plan{
		op: root.find("op", wireString), db: source.find("db", wireString), table: source.find("table", wireString),
		millis: source.find("ts_ms", wireInt64), micros: source.find("ts_us", wireInt64),
	}
	p.before.node, p.after.node = root.find("before", wireStruct), root.find("after", wireStruct)
	if slices.Contains([]*node{p.op, p.db, p.table, p.millis, p.before.node, p.after.node}, nil) || len(p.after.fields) == 0 {
		return nil, ErrUnwrapped
	}
	former, err := p.before.compile()
	if err != nil {
		return nil, err
	}
	if p.columns, err = p.after.compile(); err != nil {
		return nil, err
	}
	if !(&schema.Table{Columns: former}).Equal(&schema.Table{Columns: p.columns}) {
		return nil, ErrUnwrapped
	}
	return p, nil
}

func (m *image) compile() ([]schema.Column, error) {
	var columns []schema.Column
	for _, f := range m.fields {
		mapped, err := mappingOf(f)
		if err != nil {
			return nil, fmt.Errorf("column %.100q: %w", f.field, err)
		}
		mapped.column.Name, mapped.column.Nullable = cmp.Or(f.parameters[nameParameter], f.field), f.optional
		columns, m.converters = append(columns, mapped.column), append(m.converters, mapped.convert)
	}
	return columns, nil
}

// shape builds a table from the plan and the schema of its keys, which is nil if it has none.
func (p *plan) shape(name schema.Name, key *tree) (*schema.Table, error) {
	table := &schema.Table{Name: name, Columns: p.columns}
	if key == nil {
		return table, nil
	}
	if len(key.root.fields) == 0 {
		return nil, errKey
	}
	for _, part := range key.root.fields {
		i := slices.IndexFunc(p.after.fields, func(f *node) bool { return f.field == part.field })
		if i < 0 || table.InKey(i) {
			return nil, fmt.Errorf("the key's field %.100q is no column of %s: let the connector send every column of the key, and route no topics together", part.field, name)
		}
		table.Key = append(table.Key, schema.KeyPart{Column: i})
	}
	return table, nil
}

// warnOfDefaults warns of a nullable column with a default: a record does not show whether that value stands for NULL.
func (p *plan) warnOfDefaults(table schema.Name) {
	if i := slices.IndexFunc(p.after.fields, func(f *node) bool { return f.optional && f.hasDefault }); i >= 0 {
		slog.Warn("Connect's converters send a column's default in place of NULL, unless the connector has "+
			"value.converter.replace.null.with.default=false (JSON) or value.converter.ignore.default.for.nullables=true (Avro)",
			"table", table.String(), "column", p.columns[i].Name)
	}
}

// row fills row from the slots, or returns nil if the envelope lacks the image.
func (m *image) row(p *parser, shape *schema.Table, row schema.Row) (schema.Row, error) {
	if p.slots[m.slot].Null {
		return nil, nil
	}
	for i, f := range m.fields {
		row[i] = p.slots[f.slot]
		if row[i].Null && shape.InKey(i) {
			return nil, fmt.Errorf("the key's column %q of %s is NULL: choose NOT NULL columns in the connector's message.key.columns", f.field, shape.Name)
		}
		if convert := m.converters[i]; convert != nil && !row[i].Null && !convert(p, &row[i]) {
			return nil, fmt.Errorf("column %q of %s: %w", f.field, shape.Name, ErrMalformed)
		}
	}
	return row[:len(m.fields)], nil
}
