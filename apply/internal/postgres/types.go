package postgres

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-cdc/millrace/apply/internal/target"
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
	role     target.Role
	// converted is set if typ is not the usual one for the kind.
	converted bool
}

func columnOf(of target.Column) column {
	source := of.Source
	c := column{index: of.Index, name: of.Name, kind: source.Kind(), scale: source.Scale, bits: int(source.Length), key: of.Key, required: of.Required, role: of.Role}
	c.wire = wireTypes[c.kind]
	c.typ = c.wire.name
	switch c.kind {
	case schema.KindDecimal:
		c.typ = fmt.Sprintf("numeric(%d,%d)", source.Precision(), source.Scale)
	case schema.KindBits:
		c.typ = fmt.Sprintf("bit(%d)", source.Length)
	case schema.KindVector:
		c.typ = "real[]"
	default:
	}
	c.typ, c.converted = cmp.Or(of.Type, c.typ), of.Type != "" && of.Type != c.typ
	return c
}

func columnsOf(all []target.Column) (columns []column) {
	for _, c := range all {
		columns = append(columns, columnOf(c))
	}
	return columns
}

var (
	modifier = regexp.MustCompile(`\(.*\)`)
	numeric  = regexp.MustCompile(`^(smallint|int(eger|[248])?|bigint|numeric|decimal|real|double precision|float[48]?)(\(|$)`)
	textual  = regexp.MustCompile(`^(text|varchar|char|character( varying)?)(\(|$)`)
)

// fromWire converts an expression from the type in which it was sent to the column's.
func (c *column) fromWire(value string) string {
	switch {
	case c.kind == schema.KindVector:
		return cast(value+"::real[]", "real[]", c.typ)
	case c.converted:
		return cast(value, c.wire.name, c.typ)
	}
	return value
}

// cast converts between two types. It leaves lengths to the assignment, and to uncut, which refuse what a cast would cut.
func cast(value, from, to string) string {
	bare := modifier.ReplaceAllString(to, "")
	switch {
	case from == to:
		return value
	case from == "bytea" && to == "uuid":
		return "encode(" + value + ", 'hex')::uuid"
	case textual.MatchString(to):
		return value + "::text"
	case numeric.MatchString(from) && (to == "boolean" || to == "bool"):
		return "(" + value + " <> 0)"
	case from == "boolean" && numeric.MatchString(to):
		return value + "::integer::" + bare
	case numeric.MatchString(from) && numeric.MatchString(to):
		return value + "::" + bare
	case bare == "bit":
		bare = "varbit"
	}
	return value + "::text::" + bare
}

// compared spells the column of an alias, or a value that is sent for it, so that the two are the same if one was stored as the other.
// It rounds as an assignment does. But it leaves out a length, with which a cast would cut two values into one.
func (c *column) compared(prefix string) string {
	typ := c.typ
	if c.converted {
		switch strings.TrimSpace(modifier.ReplaceAllString(typ, "")) {
		case "varchar", "character varying", "char varying":
			typ = "text"
		case "char", "character", "bpchar":
			typ = "bpchar::text" // without its padding
		case "bit", "varbit", "bit varying":
			typ = "varbit"
		}
	}
	return prefix + quote(c.name) + "::" + typ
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
	matches := func(format string, numbers ...any) bool {
		_, err := fmt.Sscanf(actual, format, numbers...)
		return err == nil
	}
	switch c.kind {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindDecimal:
		exactNumber := actual == "numeric" || matches("numeric(%d,%d)", &precision, &scale) && scale >= c.scale
		// An integer index cannot be searched for a numeric key.
		integer := actual == "smallint" || actual == "integer" || actual == "bigint"
		return exactNumber || integer && c.scale == 0 && (!c.key || c.kind != schema.KindDecimal)
	case schema.KindText:
		return actual == "text" || strings.HasPrefix(actual, "character varying")
	case schema.KindDateTime, schema.KindTimestamp:
		sameZoning := strings.HasSuffix(actual, strings.TrimPrefix(c.typ, "timestamp"))
		return actual == c.typ || matches("timestamp(%d)", &scale) && scale >= c.scale && sameZoning
	default:
		return actual == c.typ
	}
}

// convertsTo reports whether a column that the user made does the same once the values are converted.
func (c *column) convertsTo(actual string) bool {
	switch {
	case c.kind == schema.KindText:
		return actual == "uuid" || !c.key && (actual == "citext" || actual == "json")
	case c.key || c.kind == schema.KindBytes || c.kind == schema.KindGeometry:
		return false
	}
	others := map[schema.Kind][]string{
		schema.KindFloat32: {"double precision"}, schema.KindJSON: {"json"}, schema.KindBool: {"smallint", "integer", "bigint"},
		schema.KindDate: {"timestamp without time zone"}, schema.KindTime: {"time without time zone"},
	}
	return actual == "text" || strings.HasPrefix(actual, "character varying") || slices.Contains(others[c.kind], actual)
}
