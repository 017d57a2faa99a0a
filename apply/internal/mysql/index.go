package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// The names of apply's own indexes, and of the invisible columns behind them, begin with helperPrefix.
const (
	helperPrefix = "millrace_"
	keyDigest    = helperPrefix + "key_digest"
	keyPrefixes  = helperPrefix + "key_prefixes"
)

// canonical brings a column, or a literal for it, to one form that has no collation.
func (c *column) canonical(value string) string {
	switch t := c.typ; {
	case t.is("char"):
		return "CAST(RTRIM(CONVERT(" + value + " USING utf8mb4)) AS BINARY)"
	case t.textual() || t.labelled():
		return "CAST(CONVERT(" + value + " USING utf8mb4) AS BINARY)"
	case t.is("json"):
		return "CAST(CAST(" + value + " AS JSON) AS BINARY)"
	case t.is("date", "time", "datetime", "binary"):
		return "CAST(" + value + " AS " + t.text + ")"
	case t.is("timestamp"):
		return fmt.Sprintf("CAST(%s AS DATETIME(%d))", value, t.size)
	case t.is("float"):
		return "CAST(CAST(" + value + " AS FLOAT) AS DOUBLE)"
	case t.is("double"):
		return "CAST(" + value + " AS DOUBLE)"
	case t.binary() || t.opaque():
		return "CAST(" + value + " AS BINARY)"
	default:
		return fmt.Sprintf("CAST(%s AS DECIMAL(65,%d))", value, t.scale)
	}
}

// digest finds rows by columns that no index can hold, through an index on a virtual column with their SHA-256.
// What an expression makes of a TIMESTAMP depends on the session's zone, so those columns follow it in the index.
type digest struct {
	name           string
	hashed, beside []column
	// folded has the columns whose letter case does not count.
	folded map[string]bool
}

func digestOf(purpose string, columns []column, folded map[string]bool) digest {
	d := digest{folded: folded}
	d.hashed = those(columns, func(c column) bool { return !c.typ.is("timestamp") })
	d.beside = those(columns, func(c column) bool { return c.typ.is("timestamp") })
	d.name = target.Name{}.Helper(purpose, d.over(""), list(d.beside, "%s")).Table // shards can differ in their columns
	return d
}

func (d digest) expression(value func(*column) string) string {
	if len(d.hashed) == 0 {
		return "x'00'"
	}
	return "UNHEX(SHA2(CONCAT_WS(',', " + join(d.hashed, ", ", func(c *column) string {
		v := value(c)
		if d.folded[c.name] {
			v = "LOWER(CONVERT(" + v + " USING utf8mb4))"
		}
		if t := c.typ; t.textual() || t.binary() || t.labelled() || t.opaque() {
			return "IFNULL(SHA2(" + c.canonical(v) + ", 256), 'n')"
		}
		return "IFNULL(CONCAT(" + c.canonical(v) + "), 'n')"
	}) + "), 256))"
}

func (d digest) over(prefix string) string {
	return d.expression(func(c *column) string { return prefix + quote(c.name) })
}

// finds returns the condition that an alias has some values.
func (d digest) finds(alias string, value func(*column) string) string {
	return d.has(alias, d.expression(value), value)
}

func (d digest) has(alias, sum string, value func(*column) string) string {
	condition := alias + "." + quote(d.name) + " = " + sum
	for _, c := range d.beside {
		v := value(&c)
		if c.converted { // it may be rounded
			v = c.canonical(v)
		}
		condition += " AND " + alias + "." + quote(c.name) + " <=> " + v
	}
	return condition
}

func (d digest) definitions(kind string) []string {
	parts := slices.Concat([]column{{name: d.name}}, d.beside[:min(len(d.beside), indexParts-1)])
	return []string{
		quote(d.name) + " varbinary(32) AS (" + d.over("") + ") VIRTUAL INVISIBLE",
		kind + " " + quote(d.name) + " (" + list(parts, "%s") + ")",
	}
}

// indexed returns the most bytes that a column takes in an index, and for a string how many one character takes.
func (c *column) indexed() (size, unit int) {
	switch t := c.typ; {
	case t.textual():
		unit = charBytes
	case t.binary():
		unit = 1
	case t.is("decimal"):
		return 30, 0
	case t.is("tinyint", "smallint", "mediumint", "int"):
		return 4, 0
	default:
		return 8, 0
	}
	if c.typ.long() {
		return indexBytes + 1, unit
	}
	return c.typ.size * unit, unit
}

// fitted lists as much of some columns as an index can hold, and reports whether that is all.
func fitted(columns []column) (parts string, whole bool) {
	whole, columns = len(columns) <= indexParts, columns[:min(len(columns), indexParts)]
	total, room, texts := 0, indexBytes, 0
	for _, c := range columns {
		size, unit := c.indexed()
		if total += size; unit == 0 {
			room -= size
		} else {
			texts++
		}
	}
	return join(columns, ", ", func(c *column) string {
		if size, unit := c.indexed(); total > indexBytes && unit > 0 && size > room/texts {
			return fmt.Sprintf("%s(%d)", quote(c.name), room/texts/unit)
		}
		return quote(c.name)
	}), whole && total <= indexBytes
}

// keyDefinitions returns the primary key. A key that is too long for one is unique by its digest, and found by its beginning.
func (r *relation) keyDefinitions() []string {
	if r.keyless() {
		return nil
	}
	parts, whole := fitted(r.key)
	if whole {
		return []string{"PRIMARY KEY (" + parts + ")"}
	}
	d := digestOf("key", r.key, nil)
	d.name = keyDigest
	return append(d.definitions("UNIQUE INDEX"), "INDEX "+keyPrefixes+" ("+parts+")")
}

var errIndexed = service.Passing(errors.New("an index was added to the target, for which the open transaction had to be undone"))

// ensureIndex adds an index when it is first needed, unless the table has it, or another that begins with the columns of leading.
func (c *Conn) ensureIndex(ctx context.Context, table target.Name, name string, definitions []string, leading []column) error {
	missing := func() (bool, error) {
		indexes, err := c.indexes(ctx, table)
		return err == nil && !slices.ContainsFunc(indexes, func(i index) bool { return i.name == name || leading != nil && i.beginsWith(leading) }), err
	}
	if needed, err := missing(); !needed {
		return err
	}
	undoing := c.wrote && !slices.Contains(c.rebuilt, table)
	if undoing { // DDL would commit half a barrier, or half a source transaction
		defer c.Close()
		if err := c.exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		c.transaction = transaction{}
	}
	defer c.patiently()()
	slog.Info("adding an index", "table", table.String(), "index", name)
	err := c.ddl(ctx, "ALTER TABLE "+table.SQL()+" ADD "+strings.Join(definitions, ", ADD "))
	if needed, failure := missing(); needed || failure != nil { // if not, another member may have been first
		return errors.Join(err, failure)
	}
	if undoing {
		return errIndexed
	}
	return nil
}

func (c *Conn) ensureDigest(ctx context.Context, table target.Name, d digest) error {
	return c.ensureIndex(ctx, table, d.name, d.definitions("INDEX"), nil)
}
