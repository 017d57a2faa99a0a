package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	// maxName is PostgreSQL's limit on a name, in bytes.
	maxName = 63
	// keptName is how much of a longer name must survive in front of the hash.
	keptName = 40
)

// column is a source column and the target column that mirrors it.
type column struct {
	source, target string
	dataType       string
	key            bool
	form           form
}

// Mirrors reports whether a PostgreSQL name can be the target of a MySQL name: the name in lower case or, where that
// is too long, its beginning followed by anything. Several long names may therefore match one target.
func Mirrors(target, source string) bool {
	source = strings.ToLower(source)
	if len(source) <= maxName {
		return target == source
	}
	return strings.HasPrefix(target, source[:keptName])
}

// matchColumns pairs the columns by name. Their order may differ, as PostgreSQL can add a column only at the end.
func (p *pair) matchColumns(ctx context.Context) error {
	columns, err := p.sourceColumns()
	if err != nil {
		return fmt.Errorf("read the source's columns: %w", err)
	}
	unmatched, err := p.targetColumns(ctx)
	if err != nil {
		return fmt.Errorf("read the target's columns: %w", err)
	}
	if len(unmatched) == 0 {
		return fmt.Errorf("%w: the target table does not exist", ErrDifferent)
	}
	// Short names go first, so that a long one cannot take their target by its prefix.
	for _, long := range []bool{false, true} {
		for i := range columns {
			c := &columns[i]
			if len(strings.ToLower(c.source)) > maxName != long {
				continue
			}
			at := slices.IndexFunc(unmatched, func(t targetColumn) bool { return Mirrors(t.Name, c.source) })
			if at < 0 {
				return fmt.Errorf("%w: the target lacks column %q", ErrDifferent, c.source)
			}
			if p.mirror != nil && !mirrorsType(unmatched[at].DataType, c.dataType) {
				return fmt.Errorf("%w: column %q is %s in the source and %s in the target", ErrDifferent, c.source, c.dataType, unmatched[at].DataType)
			}
			c.target, c.key = unmatched[at].Name, unmatched[at].Key
			p.keyed = p.keyed || c.key
			unmatched = slices.Delete(unmatched, at, at+1)
		}
	}
	if len(unmatched) > 0 {
		return fmt.Errorf("%w: the source lacks column %q", ErrDifferent, unmatched[0].Name)
	}
	p.columns = columns
	return nil
}

func (p *pair) sourceColumns() ([]column, error) {
	result, err := p.src.Execute(`
		SELECT column_name, data_type, COALESCE(numeric_precision, 0) FROM information_schema.columns
		WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`, p.db, p.table)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	if len(result.Values) == 0 {
		return nil, errors.New("no such table")
	}
	columns := make([]column, len(result.Values))
	for i, v := range result.Values {
		columns[i].source, columns[i].dataType = string(v[0].AsString()), string(v[1].AsString())
		precision, err := result.GetInt(i, 2)
		if err != nil {
			return nil, err
		}
		if columns[i].form, err = formOf(columns[i].dataType, precision); err != nil {
			return nil, fmt.Errorf("column %s: %w", columns[i].source, err)
		}
		if p.mirror != nil && columns[i].form.sourceSQL == asUTF8 {
			columns[i].form.fromSource = nil // MySQL holds NUL, and prints JSON as the source does
		}
	}
	return columns, nil
}

type targetColumn struct {
	Name string
	Key  bool
	// DataType is set for MySQL.
	DataType string `db:"-"`
}

// interchangeable are groups of types. A MySQL target's column may have any type of its source's group.
var interchangeable = [][]string{
	{"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"},
	{"vector", "blob"},
	{"geometry", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection"},
}

func mirrorsType(target, source string) bool {
	return target == source || slices.ContainsFunc(interchangeable, func(types []string) bool {
		return slices.Contains(types, target) && slices.Contains(types, source)
	})
}

func (p *pair) targetColumns(ctx context.Context) ([]targetColumn, error) {
	if p.mirror != nil {
		return p.mirrorColumns()
	}
	rows, err := p.dst.Query(ctx, `
		SELECT attname::text, EXISTS (
			SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey))
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
		pgx.Identifier{"public", p.target}.Sanitize())
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[targetColumn])
}

// mirrorColumns leaves out the documented invisible columns behind apply's indexes.
func (p *pair) mirrorColumns() (columns []targetColumn, err error) {
	result, err := p.mirror.Execute(`
		SELECT column_name, EXISTS (SELECT 1 FROM information_schema.statistics s WHERE s.table_schema = ? AND s.table_name = ?
			AND s.column_name = c.column_name AND index_name IN ('PRIMARY', 'millrace_key_prefixes')), data_type
		FROM information_schema.columns c WHERE table_schema = ? AND table_name = ?
			AND NOT (column_name LIKE 'millrace%' AND extra = 'VIRTUAL GENERATED INVISIBLE') ORDER BY ordinal_position`,
		p.mirrorDB, p.target, p.mirrorDB, p.target)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for _, v := range result.Values {
		columns = append(columns, targetColumn{string(v[0].AsString()), v[1].AsInt64() == 1, string(v[2].AsString())})
	}
	return columns, nil
}
