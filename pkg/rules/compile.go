package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/pkg/rules/internal/calc"
	"github.com/millrace-cdc/millrace/schema"
)

// compiler builds one table's Plan.
type compiler struct {
	*merged
	source           *schema.Table
	keyParts         []schema.KeyPart // of the published key, by source column
	decimalsAsDouble bool
	plan             *Plan
}

// Compile checks the rules against a table. It returns nil if nothing applies to it.
func (s Set) Compile(source *schema.Table) (*Plan, error) {
	c := compiler{merged: s.merge(source.Name), source: source, keyParts: source.Key, decimalsAsDouble: s.DecimalsAsDouble}
	if c.rules == 0 && !s.DecimalsAsDouble {
		return nil, nil
	}
	if err := c.compile(); err != nil {
		return nil, fmt.Errorf("the rules do not fit the table %s: %w", source.Name, err)
	}
	if c.rules == 0 && len(c.plan.computed) == 0 {
		return nil, nil
	}
	return c.plan, nil
}

func (c *compiler) compile() error {
	c.checkNames()
	if c.key == nil {
		for _, part := range c.source.Key {
			c.checkKeyColumn(strings.ToLower(c.source.Columns[part.Column].Name))
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	c.plan = &Plan{
		Shape:  &schema.Table{Name: c.source.Name, Collation: c.source.Collation, Engine: c.source.Engine},
		copies: slices.Repeat([]int{-1}, len(c.source.Columns)),
		reads:  make([]bool, len(c.source.Columns)),
	}
	c.chooseKey()
	for _, filter := range c.filters {
		test, err := filter.value.Condition(c.source)
		if err != nil {
			c.fail(filter.rule, "where: %w", err)
			continue
		}
		c.noteReads(filter.value)
		c.plan.filters = append(c.plan.filters, step{value: test, origin: fmt.Sprintf("rules[%d].where", filter.rule)})
	}
	for i, column := range c.source.Columns {
		c.publish(column.Name, i)
	}
	for _, name := range sorted(c.columns) {
		if c.source.Find(name) < 0 {
			c.publish(name, -1)
		}
	}
	if len(c.problems) > 0 {
		return errors.Join(c.problems...)
	}
	if len(c.plan.From) == 0 {
		return errors.New("they leave no column: keep one, or remove the table from source.tables")
	}
	for _, part := range c.keyParts {
		part.Column = c.plan.Shape.Find(c.source.Columns[part.Column].Name)
		c.plan.Shape.Key = append(c.plan.Shape.Key, part)
	}
	return nil
}

// checkNames refuses a name that the table lacks. Were it passed over, a renamed column would lose its mask.
func (c *compiler) checkNames() {
	need := func(rule int, what, name string, mayBeSet bool) {
		if mayBeSet && c.treatment(name).set != nil {
			return
		}
		i, err := calc.Find(c.source, name)
		if err == nil && strings.ToLower(c.source.Columns[i].Name) != name { // Find folds more letters than ToLower, by which the rules are merged
			err = fmt.Errorf("write the column %q as %q", name, c.source.Columns[i].Name)
		}
		if err != nil {
			c.fail(rule, "%s: %w", what, err)
		}
	}
	if c.key != nil {
		for _, name := range c.key.value {
			need(c.key.rule, "key", name, true) // checkKeyColumn refuses a column that is set
		}
	}
	for _, keep := range c.keeps {
		for _, name := range keep.value {
			need(keep.rule, "keep", name, true)
		}
	}
	for _, name := range sorted(c.columns) {
		switch t := c.columns[name]; {
		case t.drop != nil:
			need(t.drop.rule, "drop", name, false)
		case t.set != nil && c.source.Find(name) >= 0:
			need(t.set.rule, "set", name, false)
		case t.set != nil && !validName(name):
			c.fail(t.set.rule, "set names %q: give a new column a name of 1 to 64 printable characters", name)
		case t.mask != nil:
			need(t.mask.rule, "mask", name, true)
		case t.cast != nil:
			need(t.cast.rule, "cast", name, true)
		}
	}
}

func validName(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= 64 && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// chooseKey puts the key that a rule names, if any, in the place of the table's own.
func (c *compiler) chooseKey() {
	if c.key != nil {
		c.keyParts = nil
		for _, name := range c.key.value {
			i := c.source.Find(name)
			c.keyParts = append(c.keyParts, schema.KeyPart{Column: i})
			c.plan.required = append(c.plan.required, requirement{i, fmt.Errorf(
				"rules[%d].key: %q is NULL or a zero date in a row of %s: name a key without such values, or leave those rows out with `where`",
				c.key.rule, name, c.source.Name)})
			if typ := c.source.Columns[i].Type; slices.Contains([]schema.Type{schema.JSON, schema.Point, schema.Geometry, schema.Vector}, typ) {
				c.fail(c.key.rule, "key names %q, and a %s column cannot be part of a key: name another", name, typ)
			}
		}
	}
	// Errors name a row by its key, unless that gives away a masked value.
	keyed := &schema.Table{Name: c.source.Name, Columns: slices.Clone(c.source.Columns), Key: slices.Clone(c.keyParts)}
	if !keyed.Keyless() && !c.hidesKey(keyed) {
		c.plan.keyed = keyed
	}
	if slices.Equal(keyed.KeyColumns(), c.source.KeyColumns()) { // the table's own, so its prefixes and its index still hold
		c.keyParts, c.plan.Shape.KeyIndex = c.source.Key, c.source.KeyIndex
	}
}

func (c *compiler) noteReads(syntax *calc.Syntax) {
	for _, name := range syntax.Columns() {
		c.plan.reads[c.source.Find(name)] = true
	}
}

// publish adds a column to the plan, unless it is dropped. from is its index in the source, or -1 for a new one.
func (c *compiler) publish(name string, from int) {
	p, lower := c.plan, strings.ToLower(name)
	t := c.treatment(lower)
	p.conceals = p.conceals || from >= 0 && c.hides(name)
	if t.drop != nil || t.set == nil && len(c.leftOut(lower)) > 0 {
		return
	}
	inKey := slices.ContainsFunc(c.keyParts, func(part schema.KeyPart) bool { return part.Column == from })
	next, ok := c.compute(name, from, t, inKey)
	if !ok {
		return
	}
	next.to = len(p.From)
	column := next.value.Type
	if next.value.Copies() && t.set == nil && t.cast == nil {
		column, p.copies[from] = c.source.Columns[from], next.to
	} else {
		if t.set == nil {
			p.reads[from] = true
		}
		p.computed, from = append(p.computed, next), -1
	}
	column.Name, column.Nullable = name, column.Nullable && !inKey
	p.Shape.Columns, p.From = append(p.Shape.Columns, column), append(p.From, from)
}

// compute returns the step that yields a column: its own value or its set, and then its mask or cast.
func (c *compiler) compute(name string, from int, t treatment, inKey bool) (next step, ok bool) {
	var origins []string
	var err error
	if t.set == nil {
		next.value = calc.Read(c.source, from, inKey)
	} else {
		if next.value, err = t.set.value.Value(c.source, from); err != nil {
			c.fail(t.set.rule, "set of %q: %w", name, err)
			return next, false
		}
		c.noteReads(t.set.value)
		origins = append(origins, fmt.Sprintf("rules[%d].set", t.set.rule))
	}
	switch typ := next.value.Type; {
	case t.mask != nil:
		next.value = t.mask.value.apply(next.value)
		origins = append(origins, fmt.Sprintf("rules[%d].mask", t.mask.rule))
	case t.cast != nil:
		if inKey && !t.cast.value.Holds(next.value) {
			c.fail(t.cast.rule, "cast of %q: it is part of the key, and %s cannot tell all its values apart: cast it to string", name, t.cast.value)
			return next, false
		}
		if next.value, err = t.cast.value.Cast(next.value); err != nil {
			c.fail(t.cast.rule, "cast of %q: %w", name, err)
			return next, false
		}
		origins = append(origins, fmt.Sprintf("rules[%d].cast", t.cast.rule))
	case c.decimalsAsDouble && typ.Type == schema.Decimal && (!inKey || typ.Length <= calc.DoubleDigits):
		next.value = calc.Double(next.value)
	}
	next.origin = fmt.Sprintf("%s of %q", strings.Join(origins, " or "), name)
	return next, true
}
