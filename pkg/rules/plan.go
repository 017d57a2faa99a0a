package rules

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/pkg/rules/internal/calc"
	"github.com/millrace-cdc/millrace/schema"
)

// Plan is the rules for one shape of a table. It is safe for concurrent use.
type Plan struct {
	// Shape is the table as it is published. It has no foreign keys.
	Shape *schema.Table
	// From holds, for each published column, the source column that it copies unchanged, or -1.
	From []int

	filters  []step
	required []requirement
	computed []step
	copies   []int  // by source column, for Copy
	reads    []bool // by source column, for Reads
	conceals bool
	keyed    *schema.Table // the source's columns under the published key; nil if a message may not show that
}

// step computes a filter's verdict or a published column.
type step struct {
	value  *calc.Expr
	to     int    // the published column
	origin string // the rule, as an error names it
}

// requirement is a source column that must not be NULL.
type requirement struct {
	column int
	unmet  error
}

// Copy returns the published index of a source column that passes unchanged, or -1.
func (p *Plan) Copy(sourceColumn int) int { return p.copies[sourceColumn] }

// Reads reports whether a filter or a computed column depends on a source column.
func (p *Plan) Reads(sourceColumn int) bool { return p.reads[sourceColumn] }

// Filters reports whether Apply may leave rows out.
func (p *Plan) Filters() bool { return len(p.filters) > 0 }

// Conceals reports whether any source column is dropped, masked or overwritten.
func (p *Plan) Conceals() bool { return p.conceals }

// Scratch is the memory that Apply reuses. Its zero value is ready, for one goroutine and any plans.
type Scratch struct {
	env calc.Env
	row schema.Row
}

// Apply returns the published form of a source row, or nil if a filter leaves it out.
// The result points into row and s, and is valid until the next call with s.
func (p *Plan) Apply(s *Scratch, row schema.Row) (schema.Row, error) {
	if len(row) != len(p.copies) {
		return nil, fmt.Errorf("the rules for %s expect %d columns, and a row has %d", p.Shape.Name, len(p.copies), len(row))
	}
	s.env.Reset(row)
	// One filter that says no outweighs another's failure, so the order of rules does not matter.
	var failure error
	for i := range p.filters {
		verdict, err := p.filters[i].value.Eval(&s.env)
		if err != nil {
			failure = p.failed(&p.filters[i], row, err)
		} else if verdict.Null || verdict.Int == 0 {
			return nil, nil
		}
	}
	if failure != nil {
		return nil, failure
	}
	for _, r := range p.required {
		if row[r.column].Null {
			return nil, r.unmet
		}
	}
	s.row = slices.Grow(s.row[:0], len(p.From))[:len(p.From)]
	for to, from := range p.From {
		if from >= 0 {
			s.row[to] = row[from]
		}
	}
	for i := range p.computed {
		value, err := p.computed[i].value.Eval(&s.env)
		if err != nil {
			return nil, p.failed(&p.computed[i], row, err)
		}
		s.row[p.computed[i].to] = value
	}
	return s.row, nil
}

func (p *Plan) failed(at *step, row schema.Row, cause error) error {
	which := "a row"
	if p.keyed != nil && !slices.ContainsFunc(p.required, func(r requirement) bool { return row[r.column].Null }) {
		which = "the row " + p.keyed.KeyText(row)
	}
	return fmt.Errorf("%s fails on %s of %s: %w", at.origin, which, p.Shape.Name, cause)
}
