package side

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Tables returns the tables that the user can see, each with an estimate of its rows.
func (m *MySQL) Tables(ctx context.Context) (map[schema.Name]int64, error) {
	rows, err := queryAll(ctx, m, `SELECT table_schema, table_name, table_rows FROM information_schema.tables
		WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`)
	tables := map[schema.Name]int64{}
	for _, row := range rows {
		tables[schema.Name{DB: row[0], Table: row[1]}] = schema.CatalogNumber(row[2])
	}
	return tables, err
}

var (
	sized   = regexp.MustCompile(`^(?:tiny|medium|long)(text|blob)$`)
	spatial = regexp.MustCompile(`^(multi|linestring|polygon|geom)`)
	member  = regexp.MustCompile(`'(?:[^']|'')*'`)
	// addresses are the types that MariaDB shows as text, with their lengths.
	addresses = map[schema.Type]int64{"uuid": 36, "inet6": 39, "inet4": 15}
)

// Describe implements Conn. The labels are good for their number and length only, since the catalog cannot print all characters.
func (m *MySQL) Describe(ctx context.Context, name schema.Name) (*schema.Table, error) {
	rows, err := queryAll(ctx, m, `SELECT column_name, data_type, column_type, is_nullable, character_set_name, collation_name,
		character_maximum_length, numeric_precision, COALESCE(numeric_scale, datetime_precision)
		FROM information_schema.columns`+name.Where()+" ORDER BY ordinal_position")
	t := &schema.Table{Name: name}
	for _, row := range rows {
		dataType, columnType, precision, scale := row[1], row[2], schema.CatalogNumber(row[7]), int(schema.CatalogNumber(row[8]))
		c := schema.Column{Name: row[0], Type: schema.Type(sized.ReplaceAllString(dataType, "$1")), Nullable: row[3] == "YES",
			Charset: row[4], Collation: row[5], Length: schema.CatalogNumber(row[6])}
		switch {
		case strings.HasSuffix(dataType, "int") && !strings.HasSuffix(dataType, "point"):
			c.Unsigned = strings.Contains(columnType, "unsigned")
		case c.Type == schema.Decimal || c.Type == schema.Bit:
			c.Length, c.Scale = precision, scale
		case c.Type == schema.Time || c.Type == schema.DateTime || c.Type == schema.Timestamp:
			c.Scale = scale
		case c.Type == schema.Enum || c.Type == schema.Set:
			for _, quoted := range member.FindAllString(columnType, -1) {
				c.Length, c.Labels = 0, append(c.Labels, strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'"))
			}
		case spatial.MatchString(dataType):
			c.Type = schema.Geometry
		case addresses[c.Type] > 0:
			c.Type, c.Length, c.Charset = schema.Char, addresses[c.Type], "binary"
		}
		t.Columns = append(t.Columns, c)
	}
	return t, err
}

// FindKey gives a table the unique key on some columns, or else its primary key, if it has one.
// It reports whether the former was found, in an index that can be read in ranges.
func (m *MySQL) FindKey(ctx context.Context, t *schema.Table, columns []string) (walkable bool, err error) {
	rows, err := queryAll(ctx, m, "SELECT index_name, column_name, sub_part IS NULL AND index_type = 'BTREE', collation = 'D' FROM information_schema.statistics"+
		t.Name.Where()+" AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index")
	for len(rows) > 0 {
		index, inRanges := rows[0][0], true
		var key []schema.KeyPart
		for ; len(rows) > 0 && rows[0][0] == index; rows = rows[1:] {
			column, ordered, descending := rows[0][1], rows[0][2] == "1", rows[0][3] == "1"
			key = append(key, schema.KeyPart{Column: t.Find(column), Descending: descending})
			inRanges = inRanges && ordered && descending == key[0].Descending
		}
		wanted := slices.EqualFunc(key, columns, func(part schema.KeyPart, name string) bool {
			return part.Column >= 0 && part.Column == t.Find(name) && !t.Columns[part.Column].Nullable
		})
		if wanted || index == "PRIMARY" {
			t.Key, t.KeyIndex = key, index
		}
		if wanted {
			return inRanges, err
		}
	}
	return false, err
}
