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

const (
	// indexBytes and indexParts are InnoDB's limits.
	indexBytes = 3072
	indexParts = 16
	// charBytes is what a character counts in utf8mb4.
	charBytes = 4
)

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
		total += size
		if unit == 0 {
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
	// DDL would commit half a barrier or half a source transaction, so that is undone, and runs again with the index
	// in place. But a second run that rebuilds the table would lose the index again, and never end.
	undoing := c.wrote && !slices.Contains(c.rebuilt, table)
	if undoing {
		defer c.Close()
		if err := c.exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		c.transaction = transaction{}
	}
	defer c.patiently()()
	slog.Info("adding an index", "table", table.String(), "index", name)
	err := c.ddl(ctx, "ALTER TABLE "+table.SQL()+" ADD "+strings.Join(definitions, ", ADD "))
	if needed, failure := missing(); needed || failure != nil { // err does not count if another member has added it meanwhile
		return errors.Join(err, failure)
	}
	if undoing {
		return errIndexed
	}
	return nil
}
