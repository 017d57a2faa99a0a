package mysql

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/target"
)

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

// expression returns the SHA-256 of the hashed columns, each spelled by value.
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

// over is expression for the columns themselves. prefix is an alias with its dot, or empty.
func (d digest) over(prefix string) string {
	return d.expression(func(c *column) string { return prefix + quote(c.name) })
}

// finds returns the condition that an alias has some values.
func (d digest) finds(alias string, value func(*column) string) string {
	return d.has(alias, d.expression(value), value)
}

// has is finds for a digest that is known.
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

// definitions returns the virtual column and its index, which is of a kind such as UNIQUE INDEX.
func (d digest) definitions(kind string) []string {
	parts := slices.Concat([]column{{name: d.name}}, d.beside[:min(len(d.beside), indexParts-1)])
	return []string{
		quote(d.name) + " varbinary(32) AS (" + d.over("") + ") VIRTUAL INVISIBLE",
		kind + " " + quote(d.name) + " (" + list(parts, "%s") + ")",
	}
}

func (c *Conn) ensureDigest(ctx context.Context, table target.Name, d digest) error {
	return c.ensureIndex(ctx, table, d.name, d.definitions("INDEX"), nil)
}
