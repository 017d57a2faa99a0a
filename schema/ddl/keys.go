package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

const primaryIndex = "PRIMARY"

// key carries the key over to the new columns, if it still tells the same rows apart in the same order.
func (p *plan) key() error {
	switch {
	case p.addsPrimary:
		return errors.New("a primary key is added")
	case p.before.Keyless():
		return p.staysKeyless()
	case containsName(p.droppedIndexes, p.before.KeyIndex):
		return errors.New("the key is dropped")
	}
	for _, index := range p.renamedIndexes {
		if strings.EqualFold(index.from, p.before.KeyIndex) {
			p.after.KeyIndex = index.to
		}
	}
	for i, part := range p.before.Key {
		old, at := &p.before.Columns[part.Column], p.placeOf(part.Column)
		switch {
		case at < 0, p.slots[at].Nullable, p.displaced(old.Name):
			return columnError(old.Name, errors.New("may leave the key"))
		case !sortsAlike(old, &p.slots[at].Column):
			return columnError(old.Name, errors.New("is in the key, and changes its form or order"))
		case !p.strict && (old.Type == schema.Date || old.Type == schema.DateTime):
			// Any ALTER may copy the table. Outside a key both dates arrive as NULL.
			return columnError(old.Name, errors.New("is in the key, and may have impossible dates zeroed"))
		}
		p.after.Key[i].Column = at
	}
	return nil
}

// displaced reports whether a new column takes an old one's name. MySQL may
// then move the old column's indexes to it, even if the old one was only renamed.
func (p *plan) displaced(name string) bool {
	at := p.named(name)
	return at >= 0 && p.slots[at].from < 0
}

// staysKeyless rules out a new key. The table's indexes are not known, so any
// column that stops allowing NULL may have been the last such one in a unique index.
func (p *plan) staysKeyless() error {
	if p.addsUnique {
		return errors.New("a unique index may become the key")
	}
	for i, old := range p.before.Columns {
		if at := p.placeOf(i); old.Nullable && (at < 0 || !p.slots[at].Nullable || p.displaced(old.Name)) {
			return columnError(old.Name, errors.New("may have kept a unique index from being the key"))
		}
	}
	return nil
}

func (p *plan) foreignKeys() (err error) {
	if p.addsAction {
		return errors.New("a new foreign key changes child rows")
	}
	p.after.ForeignKeys = nil
	for _, key := range p.before.ForeignKeys {
		if containsName(p.droppedForeignKeys, key.Name) {
			continue
		}
		if key.Columns, err = p.follow(key.Columns); err != nil {
			return err
		}
		if key.Parent == p.before.Name {
			if key.ParentColumns, err = p.follow(key.ParentColumns); err != nil {
				return err
			}
		}
		p.after.ForeignKeys = append(p.after.ForeignKeys, key)
	}
	return nil
}

// follow returns the new names of a foreign key's columns.
func (p *plan) follow(columns []string) ([]string, error) {
	columns = slices.Clone(columns)
	for i, name := range columns {
		old := p.before.Find(name)
		at := p.placeOf(old)
		if at < 0 || p.displaced(name) || !sameType(&p.before.Columns[old], &p.slots[at].Column) {
			return nil, columnError(name, errors.New("is in a foreign key, and is retyped or replaced"))
		}
		columns[i] = p.slots[at].Name
	}
	return columns, nil
}
