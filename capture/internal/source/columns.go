package source

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

var typeAliases = map[string]schema.Type{
	"tinytext": schema.Text, "mediumtext": schema.Text, "longtext": schema.Text,
	"tinyblob": schema.Blob, "mediumblob": schema.Blob, "longblob": schema.Blob,
	"linestring": schema.Geometry, "polygon": schema.Geometry, "multipoint": schema.Geometry, "multilinestring": schema.Geometry,
	"multipolygon": schema.Geometry, "geomcollection": schema.Geometry, "geometrycollection": schema.Geometry,
}

func (s *Server) readColumns(c *mysqlconn.Conn, t *schema.Table) error {
	rows, err := c.Query(`SELECT column_name, data_type, column_type, is_nullable, character_set_name, collation_name,
		character_maximum_length, character_octet_length, numeric_precision, numeric_scale, datetime_precision, generation_expression
		FROM information_schema.columns` + where(t.Name, "table_schema") + " ORDER BY ordinal_position")
	if err != nil {
		return err
	}
	for _, row := range rows {
		name, dataType, definition := row[0], row[1], row[2]
		characters, octets, precision, scale, fraction := number(row[6]), number(row[7]), number(row[8]), number(row[9]), number(row[10])
		column := schema.Column{
			Name: name, Type: cmp.Or(typeAliases[dataType], schema.Type(dataType)), Nullable: row[3] == "YES",
			Charset: row[4], Collation: row[5], Generated: row[11] != "",
		}
		if s.MariaDB {
			if err := checkMariaDBColumn(t.Name, name, definition, row[11]); err != nil {
				return err
			}
		}
		switch column.Type {
		case schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt:
			column.Unsigned = strings.Contains(definition, "unsigned")
		case schema.Decimal, schema.Bit:
			column.Length, column.Scale = precision, int(scale)
		case schema.Time, schema.DateTime, schema.Timestamp:
			column.Scale = int(fraction)
		case schema.Char, schema.VarChar, schema.Binary, schema.VarBinary:
			column.Length = characters
		case schema.Text, schema.Blob:
			column.Length = octets
		case schema.Enum, schema.Set:
			column.Charset, column.Labels = cmp.Or(column.Charset, "binary"), parseLabels(definition)
			if err := s.restoreLabels(c, t.Name, &column); err != nil {
				return err
			}
		case schema.Float, schema.Double, schema.Year, schema.Date, schema.JSON, schema.Point, schema.Geometry, schema.Vector:
		default:
			if column.Length = textLengths[dataType]; column.Length == 0 {
				return fmt.Errorf("column %s has the type %s, which Millrace does not know: leave the table out of source.tables", name, dataType)
			}
			column.Type, column.Charset, column.Collation = schema.Char, "binary", schema.Quote("binary") // bare, COLLATE would not take it
		}
		t.Columns = append(t.Columns, column)
	}
	return nil
}

var (
	label        = regexp.MustCompile(`(?s)(x?)'((?:[^'\\]|''|\\.)*)'`)
	labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")
)

// parseLabels reads the members of enum('a','b') or set('a','b').
func parseLabels(definition string) []string {
	var labels []string
	for _, match := range label.FindAllStringSubmatch(definition, -1) {
		text := labelEscapes.Replace(match[2])
		if raw, err := hex.DecodeString(match[2]); match[1] == "x" && err == nil {
			text = string(raw)
		}
		labels = append(labels, strings.ToValidUTF8(text, "\uFFFD"))
	}
	return labels
}

// restoreLabels recovers characters outside utf8mb3, which information_schema
// prints as question marks. A recursive query's column takes the type of the
// table's, so a number stored into it comes back as the true label.
func (s *Server) restoreLabels(c *mysqlconn.Conn, table schema.Name, column *schema.Column) error {
	for i, shown := range column.Labels {
		if !strings.Contains(shown, "?") || column.Charset == "binary" && !s.MariaDB { // MySQL prints those in hexadecimal
			continue
		}
		member := uint64(i + 1)
		if column.Type == schema.Set {
			member = 1 << i
		}
		rows, err := c.Query(fmt.Sprintf(`WITH RECURSIVE millrace_labels (n, label) AS
			(SELECT 0, NULL UNION ALL SELECT 0, %s FROM %s WHERE FALSE UNION ALL SELECT 1, %d FROM millrace_labels WHERE n = 0)
			SELECT CONVERT(label USING utf8mb4) FROM millrace_labels WHERE n = 1`, schema.Quote(column.Name), table.SQL(), member))
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0][0] == fmt.Sprint(member) {
			return fmt.Errorf("this MySQL version does not reveal member %d of column %s", i+1, column.Name)
		}
		column.Labels[i] = rows[0][0]
	}
	return nil
}
