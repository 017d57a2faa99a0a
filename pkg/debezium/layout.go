package debezium

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// maxSchemaBytes bounds the text of the schemas that a decoder remembers, and so that of one.
const maxSchemaBytes = 64 << 20

// layout is what is known of the records that start with the same bytes: a schema's text or id.
type layout struct {
	*tree
	head   []byte
	plan   *plan    // once it has been a value's
	shapes []shaped // several, if topics are routed together or the key has changed
}

// shaped is a table, and the schema of the keys that its records had.
type shaped struct {
	key   *tree
	table *schema.Table
}

// shape returns the table that a record of this layout belongs to. key is nil for a record without one.
func (l *layout) shape(db, table []byte, key *tree) (*schema.Table, error) {
	for _, s := range l.shapes {
		if s.key == key && s.table.Table == string(table) && s.table.DB == string(db) {
			return s.table, nil
		}
	}
	shape, err := l.plan.shape(schema.Name{DB: string(db), Table: string(table)}, key)
	if err != nil {
		return nil, err
	}
	if len(l.shapes) == 0 {
		l.plan.warnOfDefaults(shape.Name)
	}
	l.shapes = append(l.shapes, shaped{key, shape})
	return shape, nil
}

const (
	avroHeadSize = 5 // a zero and the schema's id
	jsonOpening  = `{"schema":`
	jsonMiddle   = `,"payload":`
)

// open returns the layout and the body of a key or value. It tries *last first, and leaves the layout there.
func (d *Decoder) open(ctx context.Context, data []byte, last **layout) (*layout, []byte, error) {
	if l := *last; l != nil && bytes.HasPrefix(data, l.head) {
		return l, data[len(l.head):], nil
	}
	head, body, err := split(data)
	if err != nil {
		return nil, nil, err
	}
	l := d.byHead[string(head)]
	if l == nil {
		l = &layout{head: bytes.Clone(head)}
		if l.tree, err = d.parseSchema(ctx, head); err != nil {
			return nil, nil, err
		}
		if d.headBytes += len(head); d.headBytes > maxSchemaBytes {
			clear(d.byHead)
			d.headBytes = len(head)
		}
		d.byHead[string(head)] = l
	}
	*last = l
	return l, body, nil
}

// split separates what names the schema from the payload. For JSON in another layout, it makes up the head that JsonConverter would write.
func split(data []byte) (head, body []byte, err error) {
	if data[0] == 0 && len(data) >= avroHeadSize {
		return data[:avroHeadSize], data[avroHeadSize:], nil
	}
	// This is how JsonConverter writes. No string can hold the label, because its quotes would be escaped.
	if at := bytes.Index(data, []byte(jsonMiddle)); at > 0 && bytes.HasPrefix(data, []byte(jsonOpening+"{")) {
		return data[:at+len(jsonMiddle)], data[at+len(jsonMiddle):], nil
	}
	var parts struct{ Schema, Payload json.RawMessage }
	switch {
	case json.Unmarshal(data, &parts) != nil:
		return nil, nil, ErrFormat
	case !isValue(parts.Schema) || parts.Payload == nil:
		return nil, nil, ErrSchemaless
	}
	return slices.Concat([]byte(jsonOpening), parts.Schema, []byte(jsonMiddle)), parts.Payload, nil
}

func (d *Decoder) parseSchema(ctx context.Context, head []byte) (*tree, error) {
	switch {
	case len(head) > maxSchemaBytes:
		return nil, errHugeSchema
	case head[0] != 0:
		return parseConnectSchema(head[len(jsonOpening) : len(head)-len(jsonMiddle)])
	case d.registry == nil:
		return nil, ErrNoRegistry
	}
	text, err := d.registry.Schema(ctx, int(binary.BigEndian.Uint32(head[1:])))
	if err != nil {
		return nil, err
	}
	return parseAvroSchema(text)
}
