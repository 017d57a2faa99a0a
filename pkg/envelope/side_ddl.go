package envelope

import (
	"cmp"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// ChangeType says what a statement did to a table.
type ChangeType string

// The types.
const (
	Created ChangeType = "CREATE"
	Altered ChangeType = "ALTER"
	Dropped ChangeType = "DROP"
)

// TableChange is one table of a schema change. Shape is nil where the table is gone, or its shape unknown.
type TableChange struct {
	Type  ChangeType
	Name  schema.Name
	Shape *schema.Table
}

func schemaChangeSchema() connectSchema {
	const prefix = "io.debezium.connector.schema."
	texts := array(connectSchema{Type: "string"}).orNull()
	column := record(prefix+"Column", required("name", "string"), required("jdbcType", "int32"), optional("nativeType", "int32"),
		required("typeName", "string"), optional("typeExpression", "string"), optional("charsetName", "string"), optional("length", "int32"),
		optional("scale", "int32"), required("position", "int32"), optional("optional", "boolean"), optional("autoIncremented", "boolean"),
		optional("generated", "boolean"), optional("comment", "string"), optional("defaultValueExpression", "string"), texts.as("enumValues"))
	table := record(prefix+"Table", optional("defaultCharsetName", "string"), texts.as("primaryKeyColumnNames"),
		array(column).as("columns"), optional("comment", "string"))
	change := record(prefix+"Change", required("type", "string"), required("id", "string"), table.orNull().as("table"))
	return record("io.debezium.connector.mysql.SchemaChangeValue", sourceSchema(), required("ts_ms", "int64"), optional("databaseName", "string"),
		optional("schemaName", "string"), optional("ddl", "string"), array(change).as("tableChanges"))
}

// SchemaChange returns a record of SchemaChanges.
func (s *Side) SchemaChange(src *Source, db, ddl string, changes []TableChange) (key, value []byte) {
	var tables []string
	for _, change := range changes {
		tables = append(tables, change.Name.Table)
	}
	b := appendAvroSourceHead(nil, s.job, schema.Name{DB: db, Table: strings.Join(tables, ",")}, src)
	b = appendAvroLong(appendAvroSourceTail(appendAvroLong(b, 0), src), src.NowMicros/1000)
	b = appendAvroText(append(appendAvroBytes(append(b, avroPresent), db), avroNull), ddl)
	return s.finish(db, appendAvroArray(b, changes, appendTableChange))
}

func appendTableChange(b []byte, change TableChange) []byte {
	b = appendAvroBytes(appendAvroBytes(b, string(change.Type)), `"`+change.Name.DB+`"."`+change.Name.Table+`"`)
	table := change.Shape
	if table == nil {
		return append(b, avroNull)
	}
	charset, _, _ := strings.Cut(table.Collation, "_")
	b = appendAvroText(append(b, avroPresent), charset)
	b = appendAvroArray(append(b, avroPresent), table.Key, func(b []byte, part schema.KeyPart) []byte {
		return appendAvroBytes(b, table.Columns[part.Column].Name)
	})
	var position int64
	b = appendAvroArray(b, table.Columns, func(b []byte, column schema.Column) []byte {
		position++
		return appendColumn(b, &column, position)
	})
	return append(b, avroNull)
}

// jdbcTypes are the numbers of java.sql.Types. The rest are OTHER.
var jdbcTypes = map[schema.Type]int64{
	schema.TinyInt: -6, schema.SmallInt: 5, schema.MediumInt: 4, schema.Int: 4, schema.BigInt: -5, schema.Decimal: 3, schema.Float: 6, schema.Double: 8,
	schema.Bit: -7, schema.Year: 4, schema.Date: 91, schema.Time: 92, schema.DateTime: 93, schema.Timestamp: 2014,
	schema.Char: 1, schema.VarChar: 12, schema.Text: 12, schema.Enum: 1, schema.Set: 1, schema.Binary: -2, schema.VarBinary: -3, schema.Blob: 2004,
}

const jdbcOther = 1111

// capacities name the sizes of TEXT and BLOB.
var capacities = map[int64]string{1<<8 - 1: "TINY", 1<<24 - 1: "MEDIUM", 1<<32 - 1: "LONG"}

// appendColumn writes null for what a shape does not hold: AUTO_INCREMENT, the comment and the default.
func appendColumn(b []byte, c *schema.Column, position int64) []byte {
	name, length := strings.ToUpper(string(c.Type)), c.Length
	switch c.Type {
	case schema.Text, schema.Blob:
		name, length = capacities[length]+name, 0
	case schema.Time, schema.DateTime, schema.Timestamp:
		length = int64(c.Scale)
	case schema.Enum:
		length = 1
	case schema.Set:
		length = int64(2*len(c.Labels) - 1)
	default:
	}
	if c.Unsigned {
		name += " UNSIGNED"
	}
	b = append(appendAvroLong(appendAvroBytes(b, c.Name), cmp.Or(jdbcTypes[c.Type], jdbcOther)), avroNull)
	b = appendAvroText(appendAvroText(appendAvroBytes(b, name), name), c.Charset)
	b = appendAvroLongIf(appendAvroLongIf(b, length > 0, length), c.Type == schema.Decimal, int64(c.Scale))
	b = append(appendAvroLong(b, position), avroPresent, avroBool(c.Nullable), avroNull, avroPresent, avroBool(c.Generated), avroNull, avroNull)
	if len(c.Labels) == 0 {
		return append(b, avroNull)
	}
	return appendAvroArray(append(b, avroPresent), c.Labels, func(b []byte, label string) []byte {
		return appendAvroBytes(b, "'"+strings.ReplaceAll(label, "'", "''")+"'")
	})
}

func avroBool(value bool) byte {
	if value {
		return 1
	}
	return 0
}
