package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-cdc/millrace/schema"
)

// wireType is the type in whose binary format a value is sent.
type wireType struct {
	name string
	oid  uint32
}

var wireTypes = [...]wireType{
	schema.KindInt16:     {"smallint", pgtype.Int2OID},
	schema.KindInt32:     {"integer", pgtype.Int4OID},
	schema.KindInt64:     {"bigint", pgtype.Int8OID},
	schema.KindDecimal:   {"numeric", pgtype.NumericOID},
	schema.KindFloat32:   {"real", pgtype.Float4OID},
	schema.KindFloat64:   {"double precision", pgtype.Float8OID},
	schema.KindBool:      {"boolean", pgtype.BoolOID},
	schema.KindBits:      {`"bit"`, pgtype.BitOID}, // unquoted, it means bit(1)
	schema.KindYear:      {"smallint", pgtype.Int2OID},
	schema.KindDate:      {"date", pgtype.DateOID},
	schema.KindTime:      {"interval", pgtype.IntervalOID},
	schema.KindDateTime:  {"timestamp without time zone", pgtype.TimestampOID},
	schema.KindTimestamp: {"timestamp with time zone", pgtype.TimestamptzOID},
	schema.KindText:      {"text", pgtype.TextOID},
	schema.KindJSON:      {"jsonb", pgtype.JSONBOID},
	schema.KindBytes:     {"bytea", pgtype.ByteaOID},
	schema.KindGeometry:  {"bytea", pgtype.ByteaOID},
	schema.KindVector:    {"text", pgtype.TextOID}, // there are no arrays of arrays, so it is cast on arrival
}

// column is a source column as the target has it.
type column struct {
	index    int // in the source's row
	name     string
	typ      string // as format_type prints it
	wire     wireType
	kind     schema.Kind
	scale    int
	bits     int
	key      bool
	required bool
}

func columnOf(shape *schema.Table, i int) column {
	source := &shape.Columns[i]
	c := column{
		index: i, name: columnName(source.Name), kind: source.Kind(), scale: source.Scale, bits: int(source.Length),
		key: shape.InKey(i), required: !shape.Optional(i),
	}
	c.wire = wireTypes[c.kind]
	switch c.typ = c.wire.name; c.kind {
	case schema.KindDecimal:
		c.typ = fmt.Sprintf("numeric(%d,%d)", source.Precision(), source.Scale)
	case schema.KindBits:
		c.typ = fmt.Sprintf("bit(%d)", source.Length)
	case schema.KindVector:
		c.typ = "real[]"
	default:
	}
	return c
}

func (c *column) definition() string {
	if c.required {
		return quote(c.name) + " " + c.typ + " NOT NULL"
	}
	return quote(c.name) + " " + c.typ
}

// holds reports whether a column that the user made keeps every value unchanged, or refuses it outright.
func (c *column) holds(actual string) bool {
	var precision, scale int
	_, notNumeric := fmt.Sscanf(actual, "numeric(%d,%d)", &precision, &scale)
	exactNumber := actual == "numeric" || notNumeric == nil && scale >= c.scale
	switch c.kind {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDecimal:
		// An integer index cannot be searched for a numeric key.
		integer := actual == "smallint" || actual == "integer" || actual == "bigint"
		return exactNumber || integer && c.scale == 0 && (!c.key || c.kind != schema.KindDecimal)
	case schema.KindText:
		return actual == "text" || strings.HasPrefix(actual, "character varying")
	case schema.KindDateTime, schema.KindTimestamp:
		_, plain := fmt.Sscanf(actual, "timestamp(%d)", &scale)
		return actual == c.typ || plain == nil && scale >= c.scale && strings.HasSuffix(actual, strings.TrimPrefix(c.typ, "timestamp"))
	default:
		return actual == c.typ
	}
}
